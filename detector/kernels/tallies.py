"""The commonest of a finding's addresses or ports, and how many different ones there were."""

from detector.kernels.layouts import EXACT_COUNT, EXACT_SLOTS, REGISTERS
from detector.kernels.tables import Whole, key_of
from redshank_core.jit import Row, compiled


@compiled
def vote(tally: Row, value: Whole, votes: Whole) -> bool:
    """Count a value that is not 0, and say whether it leads (Boyer and Moore's majority vote)."""
    tally.total += votes
    if tally.leader == value:
        tally.votes += votes
        return True
    tally.votes -= votes
    if tally.votes < 0:
        tally.leader, tally.votes = value, -tally.votes
    # Different values are counted exactly while they fit, and by HyperLogLog from there.
    scattered = key_of(value, value)
    rank = 1
    while rank < 40 and not scattered >> (9 + rank) & 1:
        rank += 1
    register = scattered & (REGISTERS - 1)
    tally.registers[register] = max(tally.registers[register], rank)
    if tally.distinct <= EXACT_COUNT:
        slot = (scattered >> 40 & 0xFFFFF) % EXACT_SLOTS
        while tally.exact[slot] and tally.exact[slot] != value:
            slot = (slot + 1) % EXACT_SLOTS
        tally.distinct += tally.exact[slot] == 0
        tally.exact[slot] = value
    return tally.leader == value
