"""Finding, adding and removing slots, and the lists that they wait on."""

import numpy as np

from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled
from sensors.meter import vlans
from sensors.meter.layout import DST, FREE, NONE, SRC, WHEEL_SECONDS, Table
from sensors.packet_layout import Mark

_FIRST, _LAST = 0, 1


@compiled
def bucket_of(table: Table, packet: Row, sport: int, dport: int, tag: np.uint64) -> int:
    """The same for both directions."""
    seed = mix(table.registers[0]["seed"] ^ tag, packet["proto"])
    sender = mix(mix(mix(seed, packet["src_hi"]), packet["src_lo"]), sport)
    receiver = mix(mix(mix(seed, packet["dst_hi"]), packet["dst_lo"]), dport)
    return slot_of(sender + receiver, len(table.buckets))


@compiled
def find(table: Table, bucket: int, packet: Row, sport: int, dport: int, tag: np.uint64) -> tuple[int, int]:
    """The packet's slot or NONE, and the side that sent it."""
    sender = (packet["src_hi"], packet["src_lo"], sport)
    receiver = (packet["dst_hi"], packet["dst_lo"], dport)
    slot, best = table.buckets[bucket], (NONE, SRC)
    best_fit = vlans.OTHER_NETWORK
    while slot != NONE:
        flow, track = table.flows[slot], table.tracks[slot]
        if track["tag"] == tag and flow["proto"] == packet["proto"] and flow["family"] == packet["family"]:
            src = (flow["src_hi"], flow["src_lo"], flow["sport"])
            dst = (flow["dst_hi"], flow["dst_lo"], flow["dport"])
            onward = sender == src and receiver == dst
            if onward or (sender == dst and receiver == src and not packet["marks"] & Mark.ONE_WAY):
                which = SRC if onward else DST
                fit = vlans.fit(table, slot, which, packet)
                if fit == vlans.SAME_VLAN:
                    return slot, which
                if fit > best_fit:
                    best, best_fit = (slot, which), fit
        slot = track["next_in_bucket"]
    return best


@compiled
def first_on(table: Table, which: int) -> int:
    return table.lists[which, _FIRST]


@compiled
def is_full(table: Table) -> bool:
    return first_on(table, FREE) == NONE and table.registers[0]["slots_touched"] == len(table.tracks)


@compiled
def insert(table: Table, bucket: int, tag: np.uint64) -> int:
    """Take a slot, the last one freed if there is one: it is still in the processor's cache."""
    slot = table.lists[FREE, _LAST]
    if slot == NONE:
        slot = table.registers[0]["slots_touched"]
        table.registers[0]["slots_touched"] += 1
        table.tracks[slot]["list"] = NONE
    track = table.tracks[slot]
    track["tag"], track["bucket"], track["next_in_bucket"] = tag, bucket, table.buckets[bucket]
    table.buckets[bucket] = slot
    _unlink(table, slot)
    return slot


@compiled
def remove(table: Table, slot: int) -> None:
    track = table.tracks[slot]
    before = table.buckets[track["bucket"]]
    if before == slot:
        table.buckets[track["bucket"]] = track["next_in_bucket"]
    else:
        while table.tracks[before]["next_in_bucket"] != slot:
            before = table.tracks[before]["next_in_bucket"]
        table.tracks[before]["next_in_bucket"] = track["next_in_bucket"]
    move_to(table, slot, FREE)


@compiled
def move_to(table: Table, slot: int, which: int) -> None:
    """Put the slot at the end of a list."""
    _unlink(table, slot)
    track, last = table.tracks[slot], table.lists[which, _LAST]
    track["list"], track["previous"], track["next"] = which, last, NONE
    if last == NONE:
        table.lists[which, _FIRST] = slot
    else:
        table.tracks[last]["next"] = slot
    table.lists[which, _LAST] = slot
    table.registers[0]["on_wheel"] += which < WHEEL_SECONDS


@compiled
def _unlink(table: Table, slot: int) -> None:
    track = table.tracks[slot]
    which, previous, following = track["list"], track["previous"], track["next"]
    if which == NONE:
        return
    if previous == NONE:
        table.lists[which, _FIRST] = following
    else:
        table.tracks[previous]["next"] = following
    if following == NONE:
        table.lists[which, _LAST] = previous
    else:
        table.tracks[following]["previous"] = previous
    track["list"] = NONE
    table.registers[0]["on_wheel"] -= which < WHEEL_SECONDS
