"""The `[detector]` settings, which `scan` uses too."""

from pydantic import Field

from redshank_core.settings import Section


class DetectorSettings(Section):
    model: str = Field("field", description="A bundle's folder, or the name of a shipped one.")
