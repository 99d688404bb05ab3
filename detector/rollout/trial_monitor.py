"""One segment's trial of a candidate. Its decisions depend on flows and packet time alone."""

import numpy as np
from pydantic import BaseModel

from redshank_core.incident import Incident, Kind, Status
from redshank_core.model.verdicts import Verdicts
from redshank_core.rollout.reports import Stage, Trial
from redshank_core.rollout.settings import Limits
from redshank_core.vocabulary import NORMAL

_HOUR = 3600


class TrialMonitor(BaseModel):
    trial: Trial
    limits: Limits
    # In the window that is filling: the flows that the candidate flagged, less the current model's.
    extra: int = 0
    second: int | None = None
    # When it opened incidents in the last hour, in the trial's seconds.
    opened: list[int] = []

    @property
    def decides(self) -> bool:
        return self.trial.stage is not Stage.SHADOW and not self.trial.failure

    @property
    def compares(self) -> bool:
        """A version that has passed on all segments needs no second model beside it."""
        return not self.trial.failure and not (self.trial.stage is Stage.ALL and self.trial.passed)

    def compare(self, released: np.ndarray, current: Verdicts, candidate: Verdicts) -> None:
        """Both have scored the same flows, so a real attack does not count against the candidate."""
        trial, limits = self.trial, self.limits
        ours, theirs = current.category != NORMAL, candidate.category != NORMAL
        if self.decides:
            self._check_windows(theirs.astype(int) - ours)
        trial.flows += len(ours)
        trial.agreed += int((ours == theirs).sum())
        trial.flagged_by_current += int(ours.sum())
        trial.flagged_by_candidate += int(theirs.sum())
        # A long silence, or the step to another file, is no time watched.
        steps = np.diff(released, prepend=released[0] if self.second is None else self.second)
        trial.seconds += int(steps.clip(0, _HOUR).sum())
        self.second = int(released[-1])
        long_enough = trial.flows >= limits.watch_flows and trial.seconds >= limits.watch_hours * _HOUR
        trial.passed = long_enough and not trial.failure

    def note_incidents(self, incidents: list[Incident]) -> None:
        now = self.trial.seconds
        fresh = [now for each in incidents if each.kind is Kind.CLASSIFIER and each.status is Status.OPEN]
        self.opened = [second for second in self.opened if now - second < _HOUR] + fresh
        if len(self.opened) > self.limits.incidents_per_hour:
            self._fail(f"it opened {len(self.opened)} classifier incidents within an hour")

    def note_error(self, reason: str) -> None:
        self.trial.errors += 1
        if self.trial.errors > self.limits.errors:
            self._fail(f"it could not score a batch: {reason[:200]}")

    def _check_windows(self, extra: np.ndarray) -> None:
        size, most = self.limits.window_flows, self.limits.extra_flagged * self.limits.window_flows
        filled = self.trial.flows % size
        for part in np.split(extra, range(size - filled, len(extra), size)):
            running = self.extra * bool(filled) + part.cumsum()
            self.extra, filled = int(running[-1]), 0
            if running.max() > most:
                self._fail(f"it flagged over {most:.0f} more of {size:,} flows than the current model")

    def _fail(self, reason: str) -> None:
        self.trial.failure, self.trial.passed = reason, False
