"""The times by which an input's rows are merged with others': their own, but for wrong stamps."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from redshank_core.flows import SECOND, concat
from redshank_core.jit import compiled, kernel

# A run of stamps is wrong if the clock is back within this many rows. Otherwise it stepped.
LOOK_AHEAD_ROWS = 2048
_LONGEST_FALSE_START = 120 * SECOND


def with_sort_times(
    batches: Iterator[np.ndarray], field: str, tolerance: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows in their order, and times that go back only between two batches, where the clock stepped."""
    rows, last = None, 0
    batches = filter(len, batches)
    for batch in chain(batches, [None]):
        if batch is not None:
            rows = batch if rows is None else concat([rows, batch])
        while rows is not None and (wanted := len(rows) - (0 if batch is None else LOOK_AHEAD_ROWS)) > 0:
            times = np.empty(len(rows), np.int64)
            count = _fill(rows[field], wanted, last, tolerance, times)
            yield rows[:count], times[:count]
            rows, last = rows[count:], int(times[count - 1])


def first_time(stamps: np.ndarray, tolerance: int) -> int:
    times = np.empty(len(stamps), np.int64)
    _fill(stamps, 1, 0, tolerance, times)
    return int(times[0])


@kernel
def _fill(stamps: np.ndarray, wanted: int, last: int, tolerance: int, times: np.ndarray) -> int:
    """Returns how many it filled: at least `wanted`, or all before a step back."""
    at = next_late = 0
    while at < wanted:
        limit, stop = min(at + LOOK_AHEAD_ROWS, len(stamps)), at + 1
        if stamps[at] < last - tolerance:
            stop = _end_of_lag(stamps, at, limit, last - tolerance)
            if stop == at and at > 0:
                return at
            if stop == at:
                last, stop = stamps[at], at + 1
        elif stamps[at] > last + tolerance:
            # Most leaps are silences, and no row comes back from those.
            next_late = next_late if next_late > at else _first_late(stamps, at, tolerance)
            if next_late < limit:
                stop = _end_of_lead(stamps, at, limit, last - tolerance, stamps[at] - tolerance) + 1
            last = max(last, stamps[stop - 1])
        else:
            last = max(last, stamps[at])
        while at < stop:
            times[at] = last
            at += 1
    return at


@compiled
def _first_late(stamps: np.ndarray, at: int, tolerance: int) -> int:
    """The first row that lags behind any from `at` on, or the end."""
    latest = stamps[at]
    while at < len(stamps) and stamps[at] >= latest - tolerance:
        latest, at = max(latest, stamps[at]), at + 1
    return at


@compiled
def _end_of_lag(stamps: np.ndarray, at: int, limit: int, clock: int) -> int:
    """The row that jumps back to the clock, or `at` if none does."""
    for later in range(at + 1, limit):
        if stamps[later] >= clock:
            return later if stamps[later] - stamps[later - 1] >= (clock - stamps[at]) // 2 else at
    return at


@compiled
def _end_of_lead(stamps: np.ndarray, at: int, limit: int, clock: int, leap: int) -> int:
    """The first row that is back between the clock and the leap, if no fewer are than lead; else `at`."""
    first, back = at, 0
    for later in range(at + 1, limit):
        if clock <= stamps[later] < leap:
            first, back = later if back == 0 else first, back + 1
            if back >= first - at:
                # At an input's start there is no clock to come back to, so stamps that have lasted are right.
                has_lasted = clock <= 0 and stamps[first - 1] - stamps[at] > _LONGEST_FALSE_START
                return at if has_lasted else first
    return at
