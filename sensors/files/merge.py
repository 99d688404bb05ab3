"""Several inputs' rows as one stream in time order, in memory that does not grow with their number."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import numpy as np

from redshank_core.flows import SECOND, concat
from sensors.files.sort_times import with_sort_times
from sensors.files.spill import Spill

# Inputs that are open at once. When more overlap, the rest of those is merged into a run on disk.
MAX_OPEN = 16
# An input whose clock stepped back waits this long for the others', as the two files of a tap step together.
_STEP_WAIT = 10 * SECOND


class Timeline(NamedTuple):
    """`batches` is not touched before the merge reaches `begins`, so rotated files are opened one by one."""

    begins: int
    batches: Iterator[np.ndarray]


class Order(NamedTuple):
    field: str
    # An input's rows may be this far out of order.
    tolerance: int


class _Cursor:
    """`level` is how many times its rows have been on disk."""

    def __init__(self, batches: Iterator[np.ndarray], order: Order, level: int = 0) -> None:
        self._pieces = with_sort_times(batches, *order)
        self.level = level
        self.waits = False
        # Its next rows can be merged up to this time.
        self.horizon = 0

    def refill(self) -> bool:
        piece = next(self._pieces, None)
        if piece is None:
            return False
        self.rows, self._times = piece
        self.waits = bool(self._times[0] < self.horizon)
        self.horizon = self.horizon + _STEP_WAIT if self.waits else int(self._times[-1])
        return True

    def resume(self) -> None:
        self.waits, self.horizon = False, int(self._times[-1])

    def take_until(self, time: int) -> tuple[np.ndarray, np.ndarray]:
        count = 0 if self.waits else np.searchsorted(self._times, time, side="right")
        taken = self.rows[:count], self._times[:count]
        self.rows, self._times = self.rows[count:], self._times[count:]
        return taken

    def rest(self) -> Iterator[np.ndarray]:
        return chain([self.rows], (rows for rows, _ in self._pieces))


def merge_by_time(timelines: Sequence[Timeline], order: Order) -> Iterator[np.ndarray]:
    """Each input's rows keep their order, whatever their stamps say."""
    if len(timelines) == 1:
        yield from timelines[0].batches
        return
    unopened = sorted(timelines, key=lambda timeline: timeline.begins)[::-1]
    cursors: list[_Cursor] = []
    with closing(Spill()) as spill:
        while unopened or cursors:
            while unopened and all(unopened[-1].begins <= cursor.horizon for cursor in cursors):
                cursors = _with_room(cursors, 0, order, spill)
                cursor = _Cursor(unopened.pop().batches, order)
                if cursor.refill():
                    cursors.append(cursor)
            if cursors:
                yield _next_rows(cursors)
                cursors = [cursor for cursor in cursors if len(cursor.rows) or cursor.refill()]


def _next_rows(cursors: list[_Cursor]) -> np.ndarray:
    earliest = min(cursors, key=lambda cursor: cursor.horizon)
    rows, times = zip(*(cursor.take_until(earliest.horizon) for cursor in cursors), strict=True)
    if earliest.waits:
        for cursor in filter(lambda cursor: cursor.waits, cursors):
            cursor.resume()
    if len(cursors) == 1:
        return rows[0]
    return concat(rows).take(np.argsort(np.concatenate(times), kind="stable"))


def _with_room(cursors: list[_Cursor], level: int, order: Order, spill: Spill) -> list[_Cursor]:
    """Where this level is full, its cursors become one of the next."""
    full = [cursor for cursor in cursors if cursor.level == level]
    if len(full) < MAX_OPEN:
        return cursors
    others = _with_room([cursor for cursor in cursors if cursor.level != level], level + 1, order, spill)
    run = spill.keep(merge_by_time([Timeline(0, cursor.rest()) for cursor in full], order))
    merged = _Cursor(run, order, level + 1)
    merged.refill()
    return [*others, merged]
