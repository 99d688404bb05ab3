"""The problems that `redshank status` lists, as events. No I/O and no clock."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from redshank.output.events import HealthEvent
from redshank_core.incident import Severity, Status
from redshank_core.kafka.problems import NO_KAFKA, Problem, is_blinding

_REPEAT_LOSS_SECONDS = 3600


@dataclass
class _Episode:
    problem: Problem
    began: float
    last_seen: float
    told_at: float | None = None
    told_text: str = ""


class HealthEvents:
    """A fault is told when it has lasted, and again when it has gone. A loss is told again as it grows."""

    def __init__(self, patience_seconds: float) -> None:
        self._patience = patience_seconds
        self._episodes: dict[tuple[str, str], _Episode] = {}

    def update(self, problems: Sequence[Problem], now: float) -> Iterator[HealthEvent]:
        present = {(problem.kind, problem.subject): problem for problem in problems}
        for key, problem in present.items():
            episode = self._episodes.setdefault(key, _Episode(problem, now, now))
            episode.problem, episode.last_seen = problem, now
            if status := self._news(episode, now):
                episode.told_at, episode.told_text = now, problem.text
                yield _event(problem, status, now)
        if any(problem.kind == NO_KAFKA for problem in problems):
            # We cannot see the others, which is not to say that they have gone.
            return
        for key in self._episodes.keys() - present.keys():
            episode = self._episodes[key]
            if episode.told_at is None or not episode.problem.current:
                del self._episodes[key]
            elif now - episode.last_seen >= self._patience:
                yield _event(self._episodes.pop(key).problem, Status.CLOSED, now)

    def _news(self, episode: _Episode, now: float) -> Status | None:
        problem = episode.problem
        if episode.told_at is None:
            return Status.OPEN if now - episode.began >= self._patience else None
        # A dead worker's text changes only because its silence lengthens.
        is_count = problem.lost or (not problem.current and problem.kind != "silent")
        grown = is_count and problem.text != episode.told_text
        return Status.UPDATED if grown and now - episode.told_at >= _REPEAT_LOSS_SECONDS else None


def _event(problem: Problem, status: Status, now: float) -> HealthEvent:
    closed = status is Status.CLOSED
    return HealthEvent(
        id=hashlib.sha256(f"{problem.kind}/{problem.subject}".encode()).hexdigest()[:24],
        status=status,
        problem=problem.kind,
        severity=Severity.LOW if closed else Severity.HIGH if is_blinding(problem) else Severity.MEDIUM,
        subject=problem.subject,
        segment=problem.segment,
        time=datetime.fromtimestamp(now, UTC),
        summary=f"{problem.subject}: {f'recovered ({problem.text})' if closed else problem.text}",
    )
