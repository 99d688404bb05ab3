"""What every section of the settings shares."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

# Of a segment or a sensor. Messages carry it, so settings and readers must accept the same ones.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]


class Section(BaseModel):
    """One table of the TOML file. A field's description is its entry in the settings reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)
