"""The `[forward]` settings."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import Field, SecretStr, model_validator

from redshank_core.incident import Kind, Severity
from redshank_core.kafka.settings import is_loopback
from redshank_core.settings import Section
from sensors.settings import SensorSettings

PORTS = {
    "syslog+udp": 514,
    "syslog+tcp": 514,
    "syslog+tls": 6514,
    "mqtt": 1883,
    "mqtts": 8883,
    "http": 80,
    "https": 443,
}
_ENCRYPTED = ("syslog+tls", "mqtts", "https")


class Destination(Section):
    url: SecretStr = Field(
        description="A file's path, or `syslog+udp|tcp|tls://HOST`, `mqtt[s]://HOST/TOPIC`, `http[s]://...`."
    )
    format: Literal["json", "eve", "ocsf"] = Field("json", description="How each event is written.")
    min_severity: Severity = Field(Severity.LOW, description="The least severity of an incident to send.")
    segments: tuple[str, ...] = Field((), description="Only these. Default: all.")
    kinds: tuple[Kind, ...] = Field((), description="Only these. Default: all.")
    every_revision: bool = Field(False, description="Also send an incident's other updates and its close.")
    health: bool = Field(True, description="Send health events, whatever `min_severity` and `kinds` say.")
    history: bool = Field(True, description="A new destination begins with the incidents that Kafka has.")
    secret_file: Path | None = Field(None, description="Holds a webhook's signing key or an MQTT password.")
    username: str | None = Field(None, description="The MQTT user.")
    ca_file: Path | None = Field(None, description="PEM certificates to trust. Default: the system's.")
    certificate_file: Path | None = Field(None, description="A PEM client certificate, for mutual TLS.")
    key_file: Path | None = Field(None, description="That certificate's unencrypted PEM key.")
    allow_plaintext: bool = Field(False, description="Send without TLS to a host that is not on loopback.")
    timeout_seconds: float = Field(10, gt=0, le=300, description="How long one step of an attempt may take.")
    max_file_mib: float = Field(64, gt=0, description="A file of this size is renamed to `FILE.1`.")
    keep_files: int = Field(5, ge=1, le=1000, description="How many renamed files are kept.")

    @property
    def is_file(self) -> bool:
        return "://" not in self.url.get_secret_value()

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value())

    @property
    def scheme(self) -> str:
        return "file" if self.is_file else self.address.scheme

    @property
    def host_and_port(self) -> tuple[str, int]:
        return self.address.hostname or "", self.address.port or PORTS[self.scheme]

    @model_validator(mode="after")
    def _check_certificate(self) -> Self:
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("give both certificate_file and key_file, or neither")
        return self

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        # No message repeats the URL: a webhook's path is often its password.
        url = self.url.get_secret_value()
        if self.is_file:
            if re.match(r"[\w.+-]+:(\d+$|\d*/)", url):
                raise ValueError(
                    "that looks like a host: write SCHEME://HOST, or begin a file's path with ./"
                )
            return self
        if self.scheme not in PORTS or not self.address.hostname:
            raise ValueError(f"write a file's path, or SCHEME://HOST with one of {', '.join(PORTS)}")
        if not (url.isascii() and url.isprintable()) or " " in url:
            raise ValueError("write the URL in ASCII, with %20 for a space")
        if "@" in self.address.netloc:
            raise ValueError("give no user in the URL; set username and secret_file")
        host, _ = self.host_and_port
        # The resolver raises no OSError for these, so the first event would stop every destination.
        if not all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")):
            raise ValueError(f"{host} is no host name")
        if not (self.scheme in _ENCRYPTED or self.allow_plaintext or is_loopback(host)):
            raise ValueError(f"{host} is not on loopback: use TLS, or set allow_plaintext")
        if self.scheme.startswith("http") and not self.secret_file:
            raise ValueError("a webhook is signed, so it needs a secret_file")
        return self


class ForwardSettings(Section):
    to: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")], Destination] = Field(
        {}, description="A table for each destination. Its place in the topic is kept under this name."
    )
    health_after_seconds: float = Field(
        30, ge=0, description="How long a problem lasts, or stays away, before a health event says so."
    )
    max_backoff_seconds: float = Field(
        60, gt=0, description="The longest pause between attempts, unless Retry-After asks for more."
    )
    state_dir: Path | None = Field(
        None,
        description="Notes which destinations without `history` are not new. "
        "Default: redshank/forwarder in $XDG_STATE_HOME.",
    )

    @property
    def folder(self) -> Path:
        return self.state_dir or SensorSettings().state_folder / "forwarder"
