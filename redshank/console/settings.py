"""The `[console]` settings."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from redshank_core.settings import Section
from sensors.settings import SensorSettings


class ConsoleSettings(Section):
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8470, ge=0, le=65535, description="The port to listen on.")
    allowed_hosts: tuple[str, ...] = Field(
        (), description="The names by which browsers reach it, besides `host` and loopback's."
    )
    certificate_file: Path | None = Field(None, description="A PEM certificate chain, to serve HTTPS.")
    key_file: Path | None = Field(None, description="That certificate's unencrypted PEM key.")
    allow_plaintext: bool = Field(False, description="Serve HTTP beyond loopback, as behind a TLS proxy.")
    state_dir: Path | None = Field(
        None, description="Holds the database and tokens. Default: redshank/console in $XDG_STATE_HOME."
    )
    token_days: float = Field(90, gt=0, le=3650, description="How long a new token lasts.")
    retention_days: float = Field(90, gt=0, description="How long an incident is kept after its last news.")
    max_incidents: int = Field(250_000, ge=1, description="Beyond these, the oldest go sooner.")

    @property
    def folder(self) -> Path:
        return self.state_dir or SensorSettings().state_folder / "console"

    @field_validator("allowed_hosts")
    @classmethod
    def _are_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if any("/" in name or "*" in name or name.count(":") == 1 for name in names):
            raise ValueError("write each as a bare name or address, such as ids.example.net")
        return names

    @model_validator(mode="after")
    def _has_both_files(self) -> Self:
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("give both certificate_file and key_file, or neither")
        return self
