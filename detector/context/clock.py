"""Observed time: packet time without the stretches in which nothing was seen."""

import numpy as np

from detector.flow_layout import DAY, HOUR
from redshank_core.state import State

# A whole segment that is silent for longer than this was not watched, or its clock has stepped.
LONGEST_SILENCE = 8 * HOUR
# What such a gap counts as, and so does the gap between two inputs: enough for every window to empty.
UNWATCHED_GAP = HOUR
# Far from 0, which stands for "never" in the tables.
_FIRST = 1000 * DAY


class Clock:
    def __init__(self) -> None:
        self.now = 0
        # The latest second of packet time. None between two inputs.
        self.second: int | None = None
        self._ended_at: int | None = None

    @property
    def last_second(self) -> int:
        """Of packet time, also between two inputs."""
        return (self._ended_at or 0) if self.second is None else self.second

    def advance(self, released: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each flow's second of packet time, which never steps back, and of observed time."""
        if self.second is None:
            self.second = self._begin(int(released[0]))
        seconds = np.maximum.accumulate(np.maximum(released, self.second))
        nows = seconds + (self.now - self.second)
        if seconds[-1] - self.second > LONGEST_SILENCE:
            gaps = np.diff(seconds, prepend=self.second)
            nows = self.now + np.cumsum(np.where(gaps > LONGEST_SILENCE, UNWATCHED_GAP, gaps))
        self.now, self.second = int(nows[-1]), int(seconds[-1])
        return seconds, nows

    def at_least(self, watermark: int) -> int:
        """No flow that comes after this watermark is earlier in observed time."""
        return self.now + (0 if self.second is None else min(max(watermark - self.second, 0), UNWATCHED_GAP))

    def end_input(self) -> None:
        self._ended_at, self.second = self.second, None

    def snapshot(self, *, ended: bool = False) -> State:
        if ended and self.second is not None:
            return {"now": self.now, "second": None, "ended_at": self.second}
        return {"now": self.now, "second": self.second, "ended_at": self._ended_at}

    def restore(self, state: State) -> None:
        self.now, self.second, self._ended_at = state["now"], state["second"], state["ended_at"]

    def _begin(self, second: int) -> int:
        if self._ended_at is None:
            self.now = max(self.now, _FIRST)
        else:
            pause = second - self._ended_at
            self.now += pause if 0 <= pause <= UNWATCHED_GAP else UNWATCHED_GAP
        return second
