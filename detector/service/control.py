"""A way to change a partition's detector from outside, such as a model switch or a suppression."""

from typing import Protocol

from detector.stage import Detector
from redshank_core.state import State


class Control(Protocol):
    """One per partition. The worker saves each change with its offset first, so a replay decides the same."""

    name: str

    def due(self, detector: Detector) -> State | None:
        """The change that is called for now, as JSON values. It may read anything, and changes nothing."""

    def apply(self, detector: Detector, change: State) -> None:
        """Must depend on `change` alone: another worker may have to repeat it."""

    def snapshot(self) -> State:
        """What lasts of the changes applied so far."""

    def restore(self, detector: Detector, state: State) -> None:
        """Called before the entropy window and the segments are restored."""
