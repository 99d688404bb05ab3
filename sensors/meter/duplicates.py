"""Notices the copies of a packet that a mirror delivers, one for each port or VLAN that it watches."""

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled
from sensors.meter.layout import Table
from sensors.meter.vlans import stays_on_its_vlan

WITHIN = SECOND // 1000
MOST_COPIES = 8


@compiled
def signature_of(table: Table, packet: Row) -> np.uint64:
    return mix(packet["signature"], table.vlan_zones[packet["vlan"]])


@compiled
def recent_bucket(table: Table, signature: np.uint64) -> int:
    return slot_of(signature, len(table.recent_buckets))


@compiled
def is_duplicate(table: Table, packet: Row, time: int) -> bool:
    """A run of identical packets that is too long for a mirror is a flood, and all the rest of it counts."""
    count, size = table.registers[0]["recent_count"], len(table.recent)
    signature = signature_of(table, packet)
    bucket = recent_bucket(table, signature)
    newest = number = table.recent_buckets[bucket]
    macs = mix(mix(0, packet["src_mac"]), packet["dst_mac"])
    began, length = time, 1
    while number >= max(0, count - size):
        earlier = table.recent[number & (size - 1)]
        if time - earlier["time"] > WITHIN:
            break
        if earlier["signature"] == signature and _may_be_copy(earlier, packet, macs):
            if earlier["time"] - time <= WITHIN:
                began, length = earlier["run_began"], min(earlier["run_length"], MOST_COPIES) + 1
            break
        number = earlier["older"]
    entry = table.recent[count & (size - 1)]
    entry["signature"], entry["time"], entry["older"] = signature, time, newest
    entry["run_began"], entry["run_length"] = began, length
    entry["macs"], entry["vlan"], entry["ttl"] = macs, packet["vlan"], packet["ttl"]
    table.recent_buckets[bucket] = count
    table.registers[0]["recent_count"] = count + 1
    return 1 < length <= MOST_COPIES and time - began <= WITHIN


@compiled
def _may_be_copy(earlier: Row, packet: Row, macs: np.uint64) -> bool:
    """Under another tag it must have been bridged or routed there. Else it is another network's twin."""
    if earlier["vlan"] == packet["vlan"] or earlier["vlan"] == 0 or packet["vlan"] == 0:
        return True
    return not stays_on_its_vlan(packet) and (earlier["macs"] == macs or earlier["ttl"] != packet["ttl"])
