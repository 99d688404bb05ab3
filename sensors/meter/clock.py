"""The steady clock: it follows the packets' stamps, but never steps back, and no wrong stamp moves it.

A stamp that jumps is judged by the rows after it. If they come back, it began a run of stray stamps, which
keep their gaps but are set where the clock is. If they stay, it was a real step, or silence.
"""

from enum import IntEnum

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled
from sensors.packet_layout import LATEST_TIME

# A packet that is this near to the newest is merely out of order, or the next one.
REORDER_TOLERANCE = 2 * SECOND
# No conversation outlasts a silence this long: TCP's default keep-alive comes every two hours.
FAR = 7500 * SECOND
# The further a jump, the longer the stamps must stay there to be believed.
_SHORTEST_TRIAL, LONGEST_TRIAL, _JUMP_PER_TRIAL = 5 * SECOND, 120 * SECOND, 16
FEW_ROWS = 8
# At most so many rows wait for a verdict.
MAX_WAITING_ROWS = 65_536
# A clock that nobody has set counts from 1970.
UNSET_BEFORE = 10 * 365 * 86_400 * SECOND
# The year 2100.
_GARBLED_AFTER = 130 * 365 * 86_400 * SECOND
# At either end of the input, no neighbour can show a stamp to be wrong. These distances do.
_ABSURD_FOR_ONE, _ABSURD_FOR_FEW = 2 * 86_400 * SECOND, 30 * 86_400 * SECOND
UNDECIDED = -1


class _Verdict(IntEnum):
    WAIT = 0
    REAL = 1
    STRAY = 2
    # The rows cannot wait any longer. They are taken for strays until they have lasted.
    ON_TRIAL = 3


@compiled
def steady_time(clock: Row, rows: np.ndarray, index: int, is_last_batch: bool) -> int:
    """The row's time on the steady clock, or UNDECIDED until more rows have come."""
    stamp = rows[index]["time"]
    time = min(stamp + clock["shift"], LATEST_TIME)
    jump = time - clock["now"]
    if clock["straying"] and abs(jump) < abs(stamp + clock["stray_shift"] - clock["now"]):
        clock["straying"] = False
    if clock["straying"]:
        time = _follow_strays(clock, stamp)
    elif abs(jump) > REORDER_TOLERANCE and clock["now"] >= 0:
        verdict, back_at = _judge(clock, rows, index, jump, is_last_batch)
        if verdict == _Verdict.WAIT:
            return UNDECIDED
        clock["steps"] += verdict != _Verdict.REAL or jump < 0
        clock["on_trial"] = verdict == _Verdict.ON_TRIAL
        if verdict == _Verdict.REAL:
            time = _believe(clock, stamp)
        else:
            clock["straying"], clock["strays_until"] = True, max(back_at, clock["now"])
            time = _anchor_strays(clock, stamp)
    clock["now"] = max(clock["now"], time)
    return time


@compiled
def _judge(clock: Row, rows: np.ndarray, index: int, jump: int, is_last_batch: bool) -> tuple[_Verdict, int]:
    """Also gives the time at which the stamps are back, if they come back."""
    is_far, trial = abs(jump) > FAR, _trial_time(jump)
    if is_far and rows[index]["time"] > _GARBLED_AFTER:
        return _Verdict.STRAY, LATEST_TIME
    may_be_silence = jump > 0 and not is_far
    agreeing, previous = 0, jump
    for row in rows[index : index + MAX_WAITING_ROWS]:
        ahead = min(row["time"] + clock["shift"], LATEST_TIME) - clock["now"]
        if _is_back(jump, previous, ahead):
            return _Verdict.STRAY, clock["now"] + ahead
        if row["length"] == 0:
            # A tick: the sensor is live, and what it holds back is told late.
            return (_Verdict.REAL if may_be_silence else _Verdict.ON_TRIAL), LATEST_TIME
        if not is_far or ahead - jump >= -REORDER_TOLERANCE:
            agreeing += 1
            if abs(ahead - jump) >= trial and (agreeing >= FEW_ROWS or not (is_far or may_be_silence)):
                return _Verdict.REAL, LATEST_TIME
        previous = ahead
    if len(rows) - index >= MAX_WAITING_ROWS:
        return (_Verdict.ON_TRIAL if is_far else _Verdict.REAL), LATEST_TIME
    if not is_last_batch:
        return _Verdict.WAIT, LATEST_TIME
    return (_Verdict.STRAY if abs(jump) > _absurd_distance(agreeing) else _Verdict.REAL), LATEST_TIME


@compiled
def _trial_time(jump: int) -> int:
    return min(max(abs(jump) // _JUMP_PER_TRIAL, _SHORTEST_TRIAL), LONGEST_TRIAL)


@compiled
def _is_back(jump: int, previous: int, ahead: int) -> bool:
    """All three are distances from the clock: the first row's, the row before's and this row's."""
    if jump > 0:
        earliest = -jump // 2 if jump > FAR else -REORDER_TOLERANCE
        return earliest <= ahead < jump // 2 and jump - ahead > REORDER_TOLERANCE
    if jump < -FAR:
        return ahead > jump // 2
    # After a real step back the stamps reach the old time too, but little by little.
    return ahead >= -REORDER_TOLERANCE and ahead - previous >= -jump - REORDER_TOLERANCE // 2


def absurd_distance(rows: int) -> int:
    """So many rows at an end of the input are wrong if they lie further than this from the rest."""
    return _ABSURD_FOR_ONE if rows == 1 else _ABSURD_FOR_FEW if rows < FEW_ROWS else LATEST_TIME


_absurd_distance = compiled(absurd_distance)


@compiled
def _anchor_strays(clock: Row, stamp: int) -> int:
    clock["stray_shift"], clock["strays_since"] = clock["now"] - stamp, clock["now"]
    return clock["now"]


@compiled
def _follow_strays(clock: Row, stamp: int) -> int:
    time = stamp + clock["stray_shift"]
    if not -REORDER_TOLERANCE <= time - clock["now"] <= LONGEST_TRIAL:
        return _anchor_strays(clock, stamp)
    trial = _trial_time(clock["shift"] - clock["stray_shift"])
    if clock["on_trial"] and time - clock["strays_since"] >= trial:
        clock["straying"], clock["now"] = False, max(clock["now"], time)
        return _believe(clock, stamp)
    return min(time, clock["strays_until"])


@compiled
def _believe(clock: Row, stamp: int) -> int:
    jump = min(stamp + clock["shift"], LATEST_TIME) - clock["now"]
    if jump < 0:
        clock["shift"] -= jump
        clock["last_step_back"] = -jump
    elif clock["last_step_back"] > FAR and jump >= clock["last_step_back"] - LONGEST_TRIAL:
        # A clock that was wrong for long has been put right.
        clock["shift"] -= min(jump, clock["last_step_back"])
        clock["last_step_back"] = 0
    # Where a clock has lost its setting, counting on from the time that it had is nearer to the truth.
    if stamp >= UNSET_BEFORE or clock["now"] - clock["record_shift"] < UNSET_BEFORE:
        clock["record_shift"] = clock["shift"]
    return min(stamp + clock["shift"], LATEST_TIME)
