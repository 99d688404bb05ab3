"""A clock that is set far ahead looks like a long silence, except that conversations go straight on."""

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto
from sensors.meter import expiry
from sensors.meter.clock import FEW_ROWS
from sensors.meter.layout import DORMANT, FREE, NONE, Table
from sensors.meter.records import is_closed, is_open
from sensors.meter.table import bucket_of, find

_PACKETS_IN_A_STREAM = 8


@compiled
def cross_gap(table: Table, rows: np.ndarray, index: int, before: int, after: int) -> None:
    """If the gap was a step, take every conversation across it, so that none is ended by it."""
    clock = table.clock[0]
    # Gap after gap is a segment with one device that seldom speaks.
    is_rare = before - clock["gap_ended"] > expiry.LONGEST_RECORD
    clock["gap_ended"] = after
    # After a trial the open flows are those from beyond the gap.
    if clock["on_trial"] or (is_rare and _any_goes_on(table, rows, index)):
        clock["steps"] += not clock["on_trial"]
        _move_conversations(table, after - before, after // SECOND)


@compiled
def _any_goes_on(table: Table, rows: np.ndarray, index: int) -> bool:
    going_on = 0
    for packet in rows[index : index + FEW_ROWS]:
        going_on += _goes_on(table, packet)
    return going_on > 0


@compiled
def _goes_on(table: Table, packet: Row) -> bool:
    sport, dport, zone = packet["sport"], packet["dport"], table.vlan_zones[packet["vlan"]]
    slot, which = find(table, bucket_of(table, packet, sport, dport, zone), packet, sport, dport, zone)
    if slot == NONE or not is_open(table.flows[slot]):
        return False
    if packet["proto"] != Proto.TCP:
        return table.flows[slot]["spkts"] + table.flows[slot]["dpkts"] >= _PACKETS_IN_A_STREAM
    in_sequence = packet["seq"] == table.sides[slot, which]["next_seq"]
    return in_sequence and table.tracks[slot]["established"] and not is_closed(table, slot)


@compiled
def _move_conversations(table: Table, gap: int, second: int) -> None:
    table.registers[0]["second"] = second
    for slot in range(table.registers[0]["slots_touched"]):
        flow, track = table.flows[slot], table.tracks[slot]
        if track["list"] == FREE:
            continue
        flow["start"] += gap
        flow["end"] += gap
        flow["clock_shift"] += gap
        for which in range(2):
            side = table.sides[slot, which]
            side["first"] += gap
            side["last"] += gap
            side["syn_time"] += gap
        if track["list"] == DORMANT:
            track["due_second"] = expiry.due_second(table, slot)
        else:
            expiry.schedule(table, slot, expiry.due_second(table, slot))
