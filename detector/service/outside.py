"""Which changes are due for a partition. Only this reads the clock and the topics for it."""

import time
from dataclasses import dataclass

from detector.overload import Overload
from detector.rollout.loader import ModelLoader
from detector.rollout.router import ModelRouter
from redshank_core.feedback.topic import FeedbackLog
from redshank_core.kafka.records import Record
from redshank_core.rollout.messages import Order
from redshank_core.state import State


@dataclass(frozen=True)
class Outside:
    """What the partitions of one process share."""

    loader: ModelLoader
    feedback: FeedbackLog
    overload_seconds: float

    def poll(self) -> None:
        self.loader.poll()
        self.feedback.read_arrived()


class Changes:
    def __init__(self, outside: Outside) -> None:
        self._outside = outside
        self._overload = Overload(outside.overload_seconds)

    def note(self, record: Record) -> None:
        self._overload.note(time.time(), record.time)

    def due(self, router: ModelRouter, feedback_place: tuple[str, int], *, idle: bool) -> list[State]:
        changes: list[State] = []
        order = self._outside.loader.order
        if order and _extent(order) > _extent(router.order):
            changes.append({"order": order.model_dump(mode="json")})
        feedback = self._outside.feedback
        if (feedback.topic_id, feedback.position) != feedback_place:
            changes.append({"feedback": feedback.position, "topic_id": feedback.topic_id})
        if self._overload.calls_for_student(router.student_only, idle=idle) != router.student_only:
            changes.append({"student_only": not router.student_only})
        return changes


def _extent(order: Order | None) -> tuple[int, bool]:
    """An order whose candidate was refused is saved without it, and gives way to the whole one."""
    return (order.serial, bool(order.candidate)) if order else (0, False)
