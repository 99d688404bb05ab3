"""A clock that follows packet time but never steps back."""

from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled
from sensors.packet_layout import LATEST_TIME

# A packet older than the newest by less than this is merely out of order.
REORDER_TOLERANCE = 2 * SECOND
# A step back may be undone for this long. After that, a jump ahead is silence.
_UNDO_TIME = 5 * SECOND


@compiled
def leaps(registers: Row, time: int) -> bool:
    """Such a packet could end every flow, so it takes the next one to believe it."""
    return registers["now"] >= 0 and time + registers["shift"] - registers["now"] > 2 * REORDER_TOLERANCE


@compiled
def is_stray(registers: Row, time: int, following: int) -> bool:
    """Whether the packet after a leap is nearer to where the clock was."""
    from_before = following + registers["shift"] - registers["now"]
    return -REORDER_TOLERANCE <= from_before < time - following


@compiled
def steady_time(registers: Row, time: int) -> int:
    """Gives the same answer when it is asked again, as it is after the outbox has filled."""
    ahead = min(time + registers["shift"], LATEST_TIME) - registers["now"]
    if registers["now"] - registers["stepped_at"] > _UNDO_TIME:
        registers["last_step"] = 0
    if ahead < -REORDER_TOLERANCE:
        registers["shift"] -= ahead
        registers["last_step"], registers["stepped_at"] = -ahead, registers["now"]
        registers["clock_steps"] += 1
    elif registers["last_step"] and ahead >= registers["last_step"] - REORDER_TOLERANCE // 2:
        # The clock is back where it was: the step was a stray timestamp.
        registers["shift"] -= registers["last_step"]
        registers["last_step"] = 0
    steady = min(time + registers["shift"], LATEST_TIME)
    registers["now"] = max(registers["now"], steady)
    return steady
