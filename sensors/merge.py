"""Several inputs' rows as one stream in time order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from redshank_core.flows import SECOND, concat

_STRAY = 2 * SECOND


class Timeline(NamedTuple):
    """`batches` is not touched before the merge reaches `begins`, so rotated files are opened one by one."""

    begins: int
    batches: Iterator[np.ndarray]


class _Cursor:
    def __init__(self, batches: Iterator[np.ndarray], field: str) -> None:
        self._field = field
        self._batches = filter(len, batches)
        self.horizon = 0

    def refill(self) -> bool:
        batch = next(self._batches, None)
        if batch is None:
            return False
        # Where an input's own clock steps back, or one row is dated far ahead, its rows keep their order.
        times = batch[self._field].copy()
        times[:-1][np.diff(times) < -_STRAY] = 0
        self.rows, self.times = batch, np.maximum(np.maximum.accumulate(times), self.horizon)
        self.horizon = int(self.times[-1])
        return True

    def take_until(self, time: int) -> tuple[np.ndarray, np.ndarray]:
        count = np.searchsorted(self.times, time, side="right")
        taken = self.rows[:count], self.times[:count]
        self.rows, self.times = self.rows[count:], self.times[count:]
        return taken


def merge_by_time(timelines: Sequence[Timeline], field: str) -> Iterator[np.ndarray]:
    if len(timelines) == 1:
        yield from timelines[0].batches
        return
    waiting = sorted(timelines, key=lambda timeline: timeline.begins)[::-1]
    cursors: list[_Cursor] = []
    while waiting or cursors:
        while waiting and all(waiting[-1].begins <= cursor.horizon for cursor in cursors):
            cursor = _Cursor(waiting.pop().batches, field)
            if cursor.refill():
                cursors.append(cursor)
        if not cursors:
            return
        horizon = min(cursor.horizon for cursor in cursors)
        rows, times = zip(*(cursor.take_until(horizon) for cursor in cursors), strict=True)
        yield concat(rows).take(np.argsort(np.concatenate(times), kind="stable"))
        cursors = [cursor for cursor in cursors if len(cursor.rows) or cursor.refill()]
