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

    def finish(self) -> FlowBatch:
        return self._reorder.release_until(END_OF_INPUT)
