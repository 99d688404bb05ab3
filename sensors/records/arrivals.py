"""Releases finished flows that arrive live, on their writer's clock."""

from collections import deque

import numpy as np

from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT, SECOND, FlowBatch, concat
from sensors.records.reorder import Reorder
from sensors.tally import Tally

# Further than any time zone explains.
_FURTHEST_AHEAD = 86_400 * SECOND
# Only the latest second or two are ever held, so it takes a flood to reach this.
_HORIZON_ROWS = 8192
_LAST_SECONDS = 2


class Arrivals:
    """That clock is the latest end so far, and runs on with ours while nothing later arrives."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._reorder = Reorder(_HORIZON_ROWS)
        self._recent: deque[int] = deque(maxlen=3)
        self._ahead: int | None = None

    def add(self, flows: np.ndarray, now: int) -> FlowBatch:
        """`now` is our own clock, in nanoseconds. Call it without flows too."""
        believable = flows["end"] < now + _FURTHEST_AHEAD
        self._tally.skip("dated in the future", len(flows) - int(believable.sum()))
        flows = flows[believable]
        self._tally.flows += len(flows)
        if len(flows):
            self._recent.append(int(flows["end"].max()) - now)
            # That it is ahead of ours takes several arrivals to believe: a watermark never goes back.
            ahead = max(min(self._recent[-1], 0), min(self._recent) if len(self._recent) > 2 else -now)
            self._ahead = ahead if self._ahead is None else max(ahead, self._ahead)
        overflow = self._reorder.add(flows)
        due = self._reorder.release_until(
            BEFORE_INPUT if self._ahead is None else (now + self._ahead) // SECOND - 1
        )
        return FlowBatch(concat([overflow.flows, due.flows]), due.watermark)

    @property
    def held(self) -> np.ndarray:
        return self._reorder.held

    def stand_still(self, nanoseconds: int) -> None:
        """For so long nothing was read, so the writer's clock is not taken to have run on."""
        if self._ahead is not None:
            self._ahead -= nanoseconds

    def finish(self) -> FlowBatch:
        """The segment's clock outlives the sensor, so a flow dated far ahead is brought back to it."""
        watermark = self._reorder.watermark
        flows = self._reorder.release_until(END_OF_INPUT).flows
        if watermark != BEFORE_INPUT:
            early = np.maximum(flows["released"] - watermark - _LAST_SECONDS, 0)
            flows["released"] -= early
            flows["clock_shift"] -= early * SECOND
        return FlowBatch(flows, END_OF_INPUT)
