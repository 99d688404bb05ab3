"""Notices the second copy of a packet, as a mirror port that sees both a switch's sides delivers it."""

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.hashing import slot_of
from redshank_core.jit import compiled
from sensors.meter.layout import Table

WITHIN = SECOND // 1000


@compiled
def is_duplicate(table: Table, signature: np.uint64, time: int) -> bool:
    """Each packet excuses one copy only, so a flood of identical packets stays a flood."""
    count, size = table.registers[0]["recent_count"], len(table.recent)
    bucket = slot_of(signature, len(table.recent_buckets))
    newest = number = table.recent_buckets[bucket]
    while number >= max(0, count - size):
        earlier = table.recent[number & (size - 1)]
        if time - earlier["time"] > WITHIN:
            break
        if earlier["signature"] == signature:
            if earlier["excused_one"] or earlier["time"] - time > WITHIN:
                break
            earlier["excused_one"] = True
            return True
        number = earlier["older"]
    entry = table.recent[count & (size - 1)]
    entry["signature"], entry["time"], entry["older"], entry["excused_one"] = signature, time, newest, False
    table.recent_buckets[bucket] = count
    table.registers[0]["recent_count"] = count + 1
    return False
