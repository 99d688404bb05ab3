"""A clock that follows packet time but never steps back."""

from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled
from sensors.packet_layout import LATEST_TIME

# A packet older than the newest by less than this is merely out of order.
REORDER_TOLERANCE = 2 * SECOND
# A packet this far ahead is believed only if the next one is too: it would end every flow.
LEAP = 3600 * SECOND


@compiled
def leaps(registers: Row, time: int) -> bool:
    return registers["now"] >= 0 and time + registers["shift"] - registers["now"] > LEAP


@compiled
def steady_time(registers: Row, time: int) -> int:
    """Gives the same answer when it is asked again, as it is after the outbox has filled."""
    ahead = min(time + registers["shift"], LATEST_TIME) - registers["now"]
    if ahead < -REORDER_TOLERANCE:
        registers["shift"] -= ahead
        registers["last_step"] = -ahead
        registers["clock_steps"] += 1
    elif registers["last_step"] and ahead >= registers["last_step"] - REORDER_TOLERANCE // 2:
        # The clock is back where it was: the step was a stray timestamp.
        registers["shift"] -= registers["last_step"]
        registers["last_step"] = 0
    steady = min(time + registers["shift"], LATEST_TIME)
    registers["now"] = max(registers["now"], steady)
    return steady
