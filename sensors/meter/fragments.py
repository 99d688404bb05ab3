"""Only a datagram's first fragment has its ports.

Fragments that come after it borrow them. Those that come before it wait in a flow without ports, which the
first fragment then takes over; if it never comes, that flow is their record.
"""

from typing import Any

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.hashing import slot_of
from redshank_core.jit import Row, compiled
from sensors.meter.layout import NONE, SRC, Table
from sensors.meter.table import bucket_of, find, remove
from sensors.packet_layout import Mark

_REASSEMBLY_TIME = 30 * SECOND
_BORROWED_MARKS = Mark.ONE_WAY | Mark.IN_FRAGMENTED_TUNNEL


@compiled
def remember_ports(table: Table, packet: Row, time: int) -> None:
    entry = table.datagrams[slot_of(packet["datagram"], len(table.datagrams))]
    entry["key"], entry["time"], entry["marks"] = packet["datagram"], time, packet["marks"] & _BORROWED_MARKS
    entry["sport"], entry["dport"] = packet["sport"], packet["dport"]


@compiled
def borrow_ports(table: Table, packet: Row, time: int) -> bool:
    entry = table.datagrams[slot_of(packet["datagram"], len(table.datagrams))]
    if entry["key"] != packet["datagram"] or time - entry["time"] > _REASSEMBLY_TIME:
        return False
    packet["sport"], packet["dport"] = entry["sport"], entry["dport"]
    packet["marks"] |= entry["marks"]
    return True


@compiled
def adopt_early_fragments(table: Table, slot: int, which: int, packet: Row, zone: np.uint64) -> None:
    tag = zone ^ packet["datagram"]
    # Of a port's type, so that Numba compiles the lookup only once.
    no_port: Any = np.uint16(0)
    waiting, _ = find(table, bucket_of(table, packet, no_port, no_port, tag), packet, no_port, no_port, tag)
    if waiting == NONE:
        return
    flow, early = table.flows[slot], table.flows[waiting]
    if which == SRC:
        flow["spkts"] += early["spkts"]
        flow["sbytes"] += early["sbytes"]
        flow["src_payload"] += early["src_payload"]
    else:
        flow["dpkts"] += early["spkts"]
        flow["dbytes"] += early["sbytes"]
        flow["dst_payload"] += early["src_payload"]
    remove(table, waiting)
