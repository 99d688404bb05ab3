"""The flow table's memory, all allocated at the start."""

import secrets
from typing import NamedTuple

import numpy as np

from sensors.fact_layout import FACTS, RECORD

NONE = -1
SRC, DST = 0, 1
# One list for each of the coming seconds, then the two that have no due second.
WHEEL_SECONDS = 64
DORMANT, FREE = WHEEL_SECONDS, WHEEL_SECONDS + 1
# Records that wait for their second to end. More than this in one second are released in parts.
OUTBOX_ROWS = 32_768
# No single packet lets more records go than this.
OUTBOX_SLACK = 4
VLANS = 4096
_RECENT_PACKETS = 4096

_FLOW = RECORD["flow"]

SIDE = np.dtype(
    [
        # Of this record.
        ("first", "i8"),
        ("last", "i8"),
        ("gaps", "i8"),
        ("gap_squares", "f8"),
        # Of the whole conversation.
        ("syn_time", "i8"),
        # The MAC that its first tagged frame went to, and below, that frame's tag and TTL.
        ("next_hop", "u8"),
        ("next_seq", "u4"),
        ("hole_start", "u4"),
        ("hole_end", "u4"),
        ("vlan", "u2"),
        ("ttl", "u1"),
        ("flags", "u1"),
        ("spoke", "?"),
        ("has_seq", "?"),
        ("in_http_body", "?"),
    ],
    align=True,
)

TRACK = np.dtype(
    [
        # The part of the key that the record does not hold: the VLAN's segment, or a fragment's datagram.
        ("tag", "u8"),
        ("last_gap", "i8"),
        ("due_second", "i8"),
        ("last_data", "i8"),
        ("bucket", "i4"),
        ("next_in_bucket", "i4"),
        ("list", "i4"),
        ("previous", "i4"),
        ("next", "i4"),
        ("inspected", "u1"),
        ("data_packets", "u1"),
        ("has_facts", "?"),
        ("established", "?"),
        # Only ports, or who spoke first, say which side is the source.
        ("guessed", "?"),
    ],
    align=True,
)

CLOCK = np.dtype(
    [
        ("now", "i8"),
        # From a stamp to steady time, and from the time that a new record shows to steady time.
        ("shift", "i8"),
        ("record_shift", "i8"),
        ("last_step_back", "i8"),
        ("gap_ended", "i8"),
        ("steps", "i8"),
        # Of the present run of stray stamps.
        ("stray_shift", "i8"),
        ("strays_since", "i8"),
        ("strays_until", "i8"),
        ("straying", "?"),
        ("on_trial", "?"),
    ],
    align=True,
)

REGISTERS = np.dtype(
    [
        ("second", "i8"),
        # The steady time of a packet that waits for room in the outbox, or NONE.
        ("waiting_time", "i8"),
        ("slots_touched", "i8"),
        ("hand", "i8"),
        ("on_wheel", "i8"),
        ("outbox_rows", "i8"),
        ("recent_count", "i8"),
        ("seed", "u8"),
        ("evicted", "i8"),
        ("duplicates", "i8"),
        ("tunnel_fragments", "i8"),
    ]
)

RECENT = np.dtype(
    [
        ("signature", "u8"),
        ("time", "i8"),
        ("older", "i8"),
        ("macs", "u8"),
        # Of the unbroken run of identical packets that ends with this one.
        ("run_began", "i8"),
        ("run_length", "i4"),
        ("vlan", "u2"),
        ("ttl", "u1"),
    ],
    align=True,
)
DATAGRAM = np.dtype(
    [("key", "u8"), ("time", "i8"), ("sport", "u2"), ("dport", "u2"), ("marks", "u2")], align=True
)


class Table(NamedTuple):
    registers: np.ndarray
    clock: np.ndarray
    flows: np.ndarray
    facts: np.ndarray
    tracks: np.ndarray
    sides: np.ndarray
    buckets: np.ndarray
    # The first and the last slot of each list.
    lists: np.ndarray
    outbox: np.ndarray
    blank: np.ndarray
    no_facts: np.ndarray
    spare_side: np.ndarray
    recent: np.ndarray
    recent_buckets: np.ndarray
    datagrams: np.ndarray
    ftp_expected: np.ndarray
    vlan_zones: np.ndarray


def new_table(capacity: int, outbox_rows: int, vlan_zones: np.ndarray) -> Table:
    registers = np.zeros(1, REGISTERS)
    clock = np.zeros(1, CLOCK)
    clock["now"] = registers["second"] = registers["waiting_time"] = NONE
    # Secret, so that nobody can aim flows at one bucket. No result depends on it.
    registers["seed"] = secrets.randbits(64)
    blank = np.zeros(1, _FLOW)
    blank["sampling"] = 1
    return Table(
        registers=registers,
        clock=clock,
        flows=np.zeros(capacity, _FLOW),
        facts=np.zeros(capacity, FACTS),
        tracks=np.zeros(capacity, TRACK),
        sides=np.zeros((capacity, 2), SIDE),
        buckets=np.full(4 * capacity, NONE, np.int32),
        lists=np.full((FREE + 1, 2), NONE, np.int32),
        outbox=np.zeros(outbox_rows + OUTBOX_SLACK, RECORD),
        blank=blank,
        no_facts=np.zeros(1, FACTS),
        spare_side=np.zeros(1, SIDE),
        recent=np.zeros(_RECENT_PACKETS, RECENT),
        recent_buckets=np.full(4 * _RECENT_PACKETS, NONE, np.int64),
        datagrams=np.zeros(16_384, DATAGRAM),
        ftp_expected=np.zeros(4096, np.uint64),
        vlan_zones=vlan_zones,
    )
