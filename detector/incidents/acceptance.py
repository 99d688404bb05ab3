"""An operator's word that a device's change is normal, kept apart so that it can be taken back."""

import zlib
from collections.abc import Iterable

from detector.incidents.intake import Run
from detector.incidents.version_1 import former_names
from redshank_core.incident import Layer
from redshank_core.state import State

MAX_ACCEPTED = 65_536


def mark_of(incident_id: str) -> int:
    return 1 + zlib.crc32(incident_id.encode())


class Acceptances:
    """From the name of a case's link to the mark of its incident. Past the limit the oldest go."""

    def __init__(self) -> None:
        self._marks: dict[str, int] = {}

    def grant(self, names: Iterable[str], mark: int) -> None:
        self._marks |= dict.fromkeys(names, mark)
        while len(self._marks) > MAX_ACCEPTED:
            del self._marks[next(iter(self._marks))]

    def covers(self, name: str, run: Run) -> bool:
        if not self._marks or run.found.detection.layer is not Layer.BASELINES:
            return False
        return name in self._marks or any(each in self._marks for each in former_names(run))

    def retract(self, mark: int) -> bool:
        before, self._marks = self._marks, {name: own for name, own in self._marks.items() if own != mark}
        return len(self._marks) < len(before)

    def snapshot(self) -> State:
        return dict(self._marks)

    def restore(self, state: State) -> None:
        self._marks = dict(state)
