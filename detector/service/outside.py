"""Which changes are due for a partition. Only this reads the clock and the topics for it."""

import time
from dataclasses import dataclass

from detector.overload import Overload
from detector.rollout.lineup import Lineup
from detector.rollout.supply import Supply
from redshank_core.feedback.topic import FeedbackLog
from redshank_core.kafka.records import Record
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.worker.context import Context
from redshank_core.rollout.messages import Order
from redshank_core.state import State


@dataclass(frozen=True)
class Outside:
    """What the partitions of one process share."""

    context: Context
    supply: Supply
    feedback: FeedbackLog
    overload_seconds: float

    def poll(self) -> None:
        self.supply.poll()
        self.feedback.read_arrived()


class Changes:
    def __init__(self, outside: Outside, partition: int) -> None:
        self._outside, self._partition = outside, partition
        self._overload = Overload(outside.overload_seconds)
        self.position = self._replay_end = 0
        self._replay_deadline = 0.0

    def note(self, record: Record) -> None:
        self.position = record.offset + 1
        self._overload.note(time.time(), record.time)

    def expect_replay(self, position: int) -> None:
        """The last owner may have gone past its checkpoint, and what it published must come out the same.

        It got no further than the topic's end, nor than the work of one period between checkpoints.
        """
        context, self.position = self._outside.context, position
        self._replay_end = context.cluster.ends(Topic.FEATURES, [self._partition])[self._partition]
        self._replay_deadline = time.monotonic() + 2 * context.settings.checkpoint_seconds

    def due(self, lineup: Lineup, feedback_offset: int, *, idle: bool) -> list[State]:
        if not idle and self.position < self._replay_end and time.monotonic() < self._replay_deadline:
            return []
        changes: list[State] = []
        order = self._outside.supply.order
        if order and _extent(order) > _extent(lineup.order):
            changes.append({"order": order.model_dump(mode="json")})
        if self._outside.feedback.position != feedback_offset:
            changes.append({"feedback": self._outside.feedback.position})
        if self._overload.calls_for_student(lineup.student_only, idle=idle) != lineup.student_only:
            changes.append({"student_only": not lineup.student_only})
        return changes


def _extent(order: Order | None) -> tuple[int, bool]:
    """An order whose candidate was refused is saved without it, and gives way to the whole one."""
    return (order.serial, bool(order.candidate)) if order else (0, False)
