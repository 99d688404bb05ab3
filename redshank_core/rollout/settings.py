"""The `[models]` settings."""

from pathlib import Path

from pydantic import Field

from redshank_core.settings import Section


class Limits(Section):
    """They travel in each order, so they are set where orders are signed."""

    extra_flagged: float = Field(
        0.2, gt=0, le=1, description="The share of flows that a candidate may flag beyond the current model."
    )
    window_flows: int = Field(500, ge=10, description="That share is taken over each run of this many flows.")
    incidents_per_hour: int = Field(
        10, ge=1, description="Classifier incidents that a candidate may open on one segment."
    )
    errors: int = Field(0, ge=0, description="Batches that a candidate may fail to score.")
    watch_hours: float = Field(24, ge=0, description="A stage is passed after this much packet time...")
    watch_flows: int = Field(2000, ge=1, description="...and this many flows, on each segment.")


class ModelSettings(Section):
    trusted_keys: tuple[Path, ...] = Field(
        (),
        description="Public keys whose versions and orders are obeyed. With none, the model never changes.",
    )
    signing_key: Path | None = Field(None, description="The private key of `models` and of the retrainer.")
    limits: Limits = Limits()
    overload_seconds: float = Field(
        120, gt=0, description="A detector this far behind, and not gaining, scores with the student alone."
    )
