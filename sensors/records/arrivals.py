"""Releases finished flows that arrive live, on their writer's clock."""

import numpy as np

from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT, SECOND, FlowBatch, concat
from sensors.records.reorder import Reorder
from sensors.tally import Tally

# One record from further ahead than any time zone would put the segment's clock there for good.
_FURTHEST_AHEAD = 86_400 * SECOND


class Arrivals:
    """That clock is the latest end so far, and runs on with ours while nothing later arrives."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._reorder = Reorder()
        self._ahead: int | None = None

    def add(self, flows: np.ndarray, now: int) -> FlowBatch:
        """`now` is our own clock, in nanoseconds. Call it without flows too."""
        believable = flows["end"] < now + _FURTHEST_AHEAD
        self._tally.skip("dated in the future", np.count_nonzero(~believable))
        flows = flows[believable]
        self._tally.flows += len(flows)
        if len(flows):
            ahead = int(flows["end"].max()) - now
            self._ahead = ahead if self._ahead is None else max(ahead, self._ahead)
        overflow = self._reorder.add(flows)
        due = self._reorder.release_until(
            BEFORE_INPUT if self._ahead is None else (now + self._ahead) // SECOND - 1
        )
        return FlowBatch(concat([overflow.flows, due.flows]), due.watermark)

    def finish(self) -> FlowBatch:
        return self._reorder.release_until(END_OF_INPUT)
