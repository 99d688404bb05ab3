"""What a detector says of its models, as parts of a segment's status."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

# Keys of a worker's notes.
LOCAL_MODEL, UPDATES, MODEL_REFUSED, RETRAINING = "local_model", "updates", "model_refused", "retraining"
NEWEST_ORDER = "newest_order"


class Stage(StrEnum):
    SHADOW = "shadow"  # scores beside the current model, and raises nothing
    CANARY = "canary"  # decides on chosen segments
    ALL = "all"


class Trial(BaseModel):
    """A candidate beside the current model, on one segment's flows since one order."""

    serial: int
    candidate: str
    stage: Stage
    flows: int = 0
    agreed: int = Field(0, description="Flows on which both say attack, or neither does.")
    flagged_by_current: int = 0
    flagged_by_candidate: int = 0
    errors: int = 0
    seconds: int = Field(0, description="Of packet time.")
    passed: bool = Field(False, description="It has been watched for as long as the order asks.")
    failure: str = Field("", description="The limit that it broke. The segment is then on the current model.")

    @property
    def agreement(self) -> float | None:
        return self.agreed / self.flows if self.flows else None


class Drift(BaseModel):
    """A segment's last whole day. Distances are from 0 to 1, and only features that moved are named."""

    model_config = ConfigDict(frozen=True)

    time: float = Field(description="When that day ended, in packet time.")
    drifting: bool
    from_past: dict[str, float] = Field(description="Against the segment's own earlier days.")
    from_training: dict[str, float] = Field(description="Against the benign rows that the model learnt from.")
    score_from_past: float
    score_from_training: float

    @property
    def moved(self) -> str:
        """Against the segment's past, the largest moves first."""
        return ", ".join(list(self.from_past)[:8]) or "the model's scores"
