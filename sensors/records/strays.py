"""Rows whose time is wrong, as a few in 1970 or years ahead are. They take the time of their neighbours."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from redshank_core.flows import SECOND, concat
from sensors.records.blocks import in_blocks
from sensors.tally import Tally

DAY = 86_400 * SECOND
_YEAR = 365 * DAY
_BLOCK_ROWS = 4096
# Strays keep their distance from each other up to this.
_LONGEST_RUN = 120 * SECOND
_FEW_ROWS = 32
_SMALL_SHARE = 0.05


def without_strays(batches: Iterator[np.ndarray], tally: Tally) -> Iterator[np.ndarray]:
    """A whole log's rows. Each block is judged between the one before it and the one after."""
    before = current = None
    for after in chain(in_blocks(batches, _BLOCK_ROWS), [None]):
        if current is not None:
            parts = [part for part in (before, current, after) if part is not None]
            if max(part["end"].max() for part in parts) - min(part["start"].min() for part in parts) > DAY:
                window, first = concat(parts), 0 if before is None else len(before)
                moved = retime_strays(window, has_start=before is None, has_end=after is None)
                tally.clock_steps += _count_runs(moved[first : first + len(current)])
                current = window[first : first + len(current)]
            yield current
        before, current = current, after


def retime_strays(flows: np.ndarray, *, has_start: bool = True, has_end: bool = True) -> np.ndarray:
    """In place. Returns which were. The two flags say whether the rows reach the log's own ends."""
    if len(flows) == 0 or flows["end"].max() - flows["start"].min() <= DAY:
        return np.zeros(len(flows), bool)
    cut = _cut_impossible_durations(flows)
    is_stray = _find_strays(flows, has_start, has_end)
    places, strays = np.arange(len(flows)), np.flatnonzero(is_stray)
    previous = np.maximum.accumulate(np.where(is_stray, -1, places))[strays]
    neighbour = np.where(previous < 0, is_stray.argmin(), previous)
    ends = flows["end"]
    since_first = ends[strays] - ends[previous + 1]
    move(
        flows,
        strays,
        ends[neighbour] + np.where(abs(since_first) < _LONGEST_RUN, since_first, 0) - ends[strays],
    )
    return is_stray | cut


def move(flows: np.ndarray, rows: np.ndarray, by: np.ndarray | int) -> None:
    for field in ("start", "end"):
        flows[field][rows] = np.maximum(flows[field][rows] + by, 0)


def _cut_impossible_durations(flows: np.ndarray) -> np.ndarray:
    """A wrong stamp on one packet gives its connection a length of years. The usual end of it stays."""
    start, end = flows["start"], flows["end"]
    is_wrong = end - start > _YEAR
    if is_wrong.any():
        usual = np.median(end[~is_wrong] if not is_wrong.all() else end)
        start[is_wrong] = end[is_wrong] = np.where(abs(start - usual) < abs(end - usual), start, end)[
            is_wrong
        ]
    return is_wrong


def _find_strays(flows: np.ndarray, has_start: bool, has_end: bool) -> np.ndarray:
    """Days without any connection divide the rows into periods. The fullest is right.

    Another is wrong where the log leaves the right one for it and comes back. At the log's ends that cannot
    be seen, so there it takes a distance of years.
    """
    order = np.argsort(flows["start"], kind="stable")
    start, reach = flows["start"][order], np.maximum.accumulate(flows["end"][order])
    period = np.empty(len(flows), int)
    period[order] = np.concatenate([[0], np.cumsum(start[1:] - reach[:-1] > DAY)])
    sizes = np.bincount(period)
    right = np.flatnonzero(period == sizes.argmax())
    size, places = sizes[period], np.arange(len(flows))
    distance = np.maximum(
        flows["start"] - flows["end"][right].max(), flows["start"][right].min() - flows["end"]
    )
    # A log that was sorted by address goes to and fro between its days too.
    inside = (places > right[0]) & (places < right[-1]) & (size < len(right))
    inside &= (distance > 30 * DAY) | (size <= _SMALL_SHARE * len(right))
    at_an_end = (has_start & (places < right[0])) | (has_end & (places > right[-1]))
    outside = len(flows) - len(right)
    return inside | (at_an_end & (size <= _FEW_ROWS) & (distance > _YEAR) & (outside < len(right)))


def _count_runs(marks: np.ndarray) -> int:
    return int((np.diff(marks.astype(int), prepend=0) > 0).sum())
