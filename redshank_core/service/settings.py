"""The `[monitoring]` settings."""

from typing import Literal

from pydantic import Field

from redshank_core.settings import Section


class MonitoringSettings(Section):
    host: str = Field("127.0.0.1", description="The address that serves /metrics, /healthz and /livez.")
    port: int | None = Field(
        None, ge=0, le=65535, description="Its port. Default: the first free one from the role's own."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least level that is logged."
    )
    stall_seconds: float = Field(60, gt=0, description="Health fails after this long without progress.")
    status_seconds: float = Field(5, ge=0.1, le=600, description="How often status is published.")
