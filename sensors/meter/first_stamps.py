"""The input's first stamps set the steady clock, so they are checked against those that follow."""

import numpy as np

from sensors.meter.clock import FEW_ROWS, LONGEST_TRIAL, MAX_WAITING_ROWS, UNSET_BEFORE, absurd_distance


def count_wrong(rows: np.ndarray, is_last_batch: bool) -> int | None:
    """How many rows at the start have stray stamps. None until more rows have come."""
    rows = rows[:MAX_WAITING_ROWS]
    ticks = np.flatnonzero(rows["length"] == 0)
    times = rows["time"][: ticks[0] + 1] if len(ticks) else rows["time"]
    can_wait = not (is_last_batch or len(ticks) or len(rows) == MAX_WAITING_ROWS)
    if len(times) == 0 or (can_wait and len(times) < FEW_ROWS):
        return None
    is_set = times >= UNSET_BEFORE
    if not is_set[0]:
        unset = int(is_set.argmax()) or len(times)
        if np.ptp(times[:unset]) >= LONGEST_TRIAL:
            return 0
        if unset < len(times) and times[unset] - times[0] > absurd_distance(1):
            return unset
        return None if can_wait else 0
    steps = np.abs(np.diff(times[:FEW_ROWS])).tolist()
    jumps = [count for count, step in enumerate(steps, 1) if step > absurd_distance(count)]
    if not jumps:
        return 0
    if can_wait:
        return None
    # The stamps nearby and those of the whole must agree, as either may hold a wrong run of their own.
    believable = times[is_set]
    usual = [np.sort(part)[(len(part) - 1) // 2] for part in (believable[: 2 * FEW_ROWS], believable)]
    for count in jumps:
        nearer_by = min(abs(times[0] - time) - abs(times[count] - time) for time in usual)
        if nearer_by > absurd_distance(count):
            return 0 if _is_earlier_capture(rows[:count], rows[count : len(times)]) else count
    return 0


def _is_earlier_capture(first: np.ndarray, rest: np.ndarray) -> bool:
    """A short exchange between other hosts, with which a file of joined captures may well begin."""
    ours, theirs = (np.concatenate([rows["src_lo"], rows["dst_lo"]]) for rows in (first, rest))
    return len(first) > 1 and first["time"][-1] < rest["time"][0] and not np.isin(ours, theirs).any()


def set_before_the_rest(rows: np.ndarray, wrong: int) -> np.ndarray:
    """A copy in which the wrong rows keep their gaps, and end where the right ones begin."""
    rows = rows.copy()
    times = rows["time"]
    gaps = np.diff(times[: wrong + 1])
    gaps[np.abs(gaps) > LONGEST_TRIAL] = 0
    times[:wrong] = times[wrong] - np.cumsum(gaps[::-1])[::-1]
    return rows
