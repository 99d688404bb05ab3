"""When to retrain. It is saved only after a run has ended, so an interrupted run is made again."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action, Retrain
from redshank_core.files import write_whole
from redshank_core.kafka.status import SegmentStatus
from redshank_core.versions import later_format
from trainer.service.settings import RetrainerSettings

_DAY = 86_400
# By then a day's flows can be presumed benign.
_FIRST_RUN_DAYS = 2
_NOT_YET = "has not trained yet"


class Schedule(BaseModel):
    version: Literal[1] = 1
    last_run: float
    outcome: str = _NOT_YET
    last_request: str | None = None
    # By segment, in packet time: the end of its first drifting day since the last run, and of the last noted.
    drifted: dict[str, float] = {}
    noted: dict[str, float] = {}

    @staticmethod
    def load(path: Path, now: float) -> "Schedule":
        try:
            return (
                Schedule.model_validate_json(path.read_bytes()) if path.exists() else Schedule(last_run=now)
            )
        except ValidationError as error:
            problem = later_format(path.read_bytes(), error) or "is damaged; delete it to go on"
            raise InputError(f"{path} {problem}") from error

    def save(self, path: Path) -> None:
        with write_whole(path) as stream:
            stream.write(self.model_dump_json().encode())

    def note_drift(self, segments: Iterable[SegmentStatus]) -> None:
        for segment in segments:
            if (
                segment.drift
                and segment.drift.drifting
                and segment.drift.time != self.noted.get(segment.name)
            ):
                self.noted[segment.name] = segment.drift.time
                self.drifted.setdefault(segment.name, segment.drift.time)

    def reason(
        self, now: float, feedback: Iterable[Action], clocks: Mapping[str, float], settings: RetrainerSettings
    ) -> str | None:
        if (request := _last_request(feedback)) and request.id != self.last_request:
            return f"asked for by {request.by}"
        days = min(settings.every_days, _FIRST_RUN_DAYS) if self.outcome == _NOT_YET else settings.every_days
        if days and now - self.last_run >= days * _DAY:
            return "scheduled"
        # Each change drifts for some days, and each segment on its own; they share a run a day.
        if settings.on_drift and now - self.last_run >= _DAY and (ripe := self.ripe(clocks, settings)):
            return f"drift on {ripe[0]}"
        return None

    def ripe(self, clocks: Mapping[str, float], settings: RetrainerSettings) -> list[str]:
        """The segments whose drifting day can be presumed benign by now."""
        delay = settings.benign_after_hours * 3600
        return [name for name, time in self.drifted.items() if clocks.get(name, 0) >= time + delay]

    def finish(
        self, now: float, feedback: Iterable[Action], outcome: str, learnt: Iterable[str] = ()
    ) -> None:
        """`feedback` is the log as the run found it; it trained on the drift of the segments in `learnt`."""
        request = _last_request(feedback)
        self.last_request = request.id if request else None
        self.last_run, self.outcome = now, outcome
        for segment in learnt:
            del self.drifted[segment]


def _last_request(feedback: Iterable[Action]) -> Retrain | None:
    return next((each for each in reversed(list(feedback)) if isinstance(each, Retrain)), None)
