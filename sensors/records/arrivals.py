"""Releases finished flows that arrive live, on their writer's clock."""

from collections import deque

import numpy as np

from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT, SECOND, FlowBatch, concat
from sensors.meter.clock import UNSET_BEFORE
from sensors.records.reorder import Joiner, Reorder
from sensors.records.strays import DAY, move, retime_strays
from sensors.tally import Tally

# Further than any time zone explains.
_FURTHEST_AHEAD = DAY
# `add` is called several times a second, so a longer pause is a step of our own clock.
_LONGEST_PAUSE = 600 * SECOND
# Only the latest second or two are ever held, so it takes a flood to reach this.
_HORIZON_ROWS = 8192
_LAST_SECONDS = 2
_ARRIVALS_TO_BELIEVE = 3


class Arrivals:
    """That clock is the latest end so far, and runs on with ours while nothing later arrives."""

    def __init__(self, tally: Tally, connections: Joiner | None = None) -> None:
        self._tally = tally
        self._reorder = Reorder(_HORIZON_ROWS, connections)
        self._recent: deque[int] = deque(maxlen=_ARRIVALS_TO_BELIEVE)
        self._ahead: int | None = None
        self._now: int | None = None
        self._arrivals = 0

    def add(self, flows: np.ndarray, now: int) -> FlowBatch:
        """`now` is our own clock, in nanoseconds. Call it without flows too."""
        self._follow_our_clock(now)
        self._tally.flows += len(flows)
        if len(flows):
            flows = flows.copy()
            self._follow_the_writer(flows["end"][~self._retime_wrong(flows, now)], now)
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

    def _follow_our_clock(self, now: int) -> None:
        passed, self._now = now - (now if self._now is None else self._now), now
        if self._ahead is not None and not 0 <= passed <= _LONGEST_PAUSE:
            self._ahead -= passed
            self._recent.clear()

    def _follow_the_writer(self, ends: np.ndarray, now: int) -> None:
        self._arrivals += 1
        if len(ends):
            self._recent.append(int(ends.max()) - now)
            # That it is ahead of ours takes several arrivals to believe: a watermark never goes back.
            agreed = min(self._recent) if len(self._recent) == _ARRIVALS_TO_BELIEVE else -now
            ahead = max(min(self._recent[-1], 0), agreed)
            self._ahead = ahead if self._ahead is None else max(ahead, self._ahead)
        elif self._ahead is None and self._arrivals >= _ARRIVALS_TO_BELIEVE:
            # The writer never knows the time.
            self._ahead = 0

    def _retime_wrong(self, flows: np.ndarray, now: int) -> np.ndarray:
        """Flows with an impossible time keep their distances, and the last ends now. Returns which."""
        start, end = flows["start"], flows["end"]
        wrong_start, wrong_end = (
            (time < UNSET_BEFORE) | (time >= now + _FURTHEST_AHEAD) for time in (start, end)
        )
        np.copyto(start, end, where=wrong_start & ~wrong_end)
        np.copyto(end, start, where=wrong_end & ~wrong_start)
        is_wrong = wrong_start & wrong_end
        if is_wrong.any():
            before_last = end[is_wrong].max() - end[is_wrong]
            target = now + (self._ahead or 0) - np.where(before_last < DAY, before_last, 0)
            move(flows, np.flatnonzero(is_wrong), target - end[is_wrong])
        self._tally.clock_steps += int((wrong_start | wrong_end | retime_strays(flows)).any())
        return is_wrong
