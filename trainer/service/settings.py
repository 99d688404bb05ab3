"""The `[retrainer]` settings."""

from pathlib import Path

from pydantic import Field

from redshank_core.settings import Section


class RetrainerSettings(Section):
    state_dir: Path | None = Field(
        None, description="Holds the sampled flows. Default: retrainer, in the sensor's `state_dir`."
    )
    base_data: tuple[Path, ...] = Field(
        (), description="Labelled files to learn from too, as `redshank train` takes them."
    )
    max_rows: int = Field(
        100_000, ge=100, description="Flows kept, shared fairly among segments and devices."
    )
    keep_days: float = Field(30, gt=0, le=50, description="How long a flow is kept, by the broker's clock.")
    benign_after_hours: float = Field(
        24, ge=0, description="A flow is presumed benign only once its segment's clock is this far past it."
    )
    incident_margin_hours: float = Field(
        1, ge=0, description="Flows of an incident's hosts are left out from this long before to after it."
    )
    min_rows: int = Field(
        20, ge=10, description="With fewer presumed-benign flows and no labels, a run fails."
    )
    every_days: float = Field(7, ge=0, description="Retrain this often; 0 for never.")
    on_drift: bool = Field(True, description="Retrain once a drifting day's flows can be presumed benign.")
    epochs: int = Field(5, ge=1, description="Hundreds of steps, starting from the current weights.")
    recall_margin: float = Field(
        0.02, ge=0, le=1, description="The most that a candidate may lose of any attack class's recall."
    )
    auto_promote: bool = Field(False, description="Take a candidate from shadow to canary to all, unasked.")
    canary_segments: tuple[str, ...] = Field((), description="For that. Default: the busiest live segment.")

    @property
    def keep_seconds(self) -> float:
        return self.keep_days * 86_400

    def folder(self, state_folder: Path, topic_prefix: str) -> Path:
        return (self.state_dir or state_folder / "retrainer") / topic_prefix
