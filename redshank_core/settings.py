"""What every section of the settings shares."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """One table of the TOML file. A field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)
