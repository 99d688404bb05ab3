"""The flow table's memory, all allocated at the start."""

import secrets
from typing import NamedTuple

import numpy as np

from redshank_core.flows import DHCP_NAME_BYTES, FLOW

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

# The flow record, with its name as bytes that compiled code can write.
_FLOW = np.dtype(
    [(name, ("u1", DHCP_NAME_BYTES) if name == "dhcp_name" else FLOW[name]) for name in FLOW.names or ()],
    align=True,
)

SIDE = np.dtype(
    [
        # Of this record.
        ("first", "i8"),
        ("last", "i8"),
        ("gaps", "i8"),
        ("gap_squares", "f8"),
        # Of the whole conversation.
        ("syn_time", "i8"),
        ("next_seq", "u4"),
        ("hole_start", "u4"),
        ("hole_end", "u4"),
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
        ("bucket", "i4"),
        ("next_in_bucket", "i4"),
        ("list", "i4"),
        ("previous", "i4"),
        ("next", "i4"),
        ("inspected", "u1"),
        ("established", "?"),
    ],
    align=True,
)

REGISTERS = np.dtype(
    [
        ("now", "i8"),
        ("second", "i8"),
        ("shift", "i8"),
        ("last_step", "i8"),
        ("stepped_at", "i8"),
        ("slots_touched", "i8"),
        ("hand", "i8"),
        ("on_wheel", "i8"),
        ("outbox_rows", "i8"),
        ("recent_count", "i8"),
        ("seed", "u8"),
        ("clock_steps", "i8"),
        ("evicted", "i8"),
        ("duplicates", "i8"),
        ("tunnel_fragments", "i8"),
    ]
)

RECENT = np.dtype([("signature", "u8"), ("time", "i8"), ("older", "i8"), ("excused_one", "?")], align=True)
DATAGRAM = np.dtype(
    [("key", "u8"), ("time", "i8"), ("sport", "u2"), ("dport", "u2"), ("marks", "u2")], align=True
)


class Table(NamedTuple):
    registers: np.ndarray
    flows: np.ndarray
    tracks: np.ndarray
    sides: np.ndarray
    buckets: np.ndarray
    # The first and the last slot of each list.
    lists: np.ndarray
    outbox: np.ndarray
    blank: np.ndarray
    recent: np.ndarray
    recent_buckets: np.ndarray
    datagrams: np.ndarray
    ftp_expected: np.ndarray
    vlan_zones: np.ndarray


def new_table(capacity: int, outbox_rows: int, vlan_zones: np.ndarray) -> Table:
    registers = np.zeros(1, REGISTERS)
    registers["now"] = registers["second"] = NONE
    # Secret, so that nobody can aim flows at one bucket. No result depends on it.
    registers["seed"] = secrets.randbits(64)
    blank = np.zeros(1, _FLOW)
    blank["sampling"] = 1
    return Table(
        registers=registers,
        flows=np.zeros(capacity, _FLOW),
        tracks=np.zeros(capacity, TRACK),
        sides=np.zeros((capacity, 2), SIDE),
        buckets=np.full(4 * capacity, NONE, np.int32),
        lists=np.full((FREE + 1, 2), NONE, np.int32),
        outbox=np.zeros(outbox_rows + OUTBOX_SLACK, _FLOW),
        blank=blank,
        recent=np.zeros(_RECENT_PACKETS, RECENT),
        recent_buckets=np.full(4 * _RECENT_PACKETS, NONE, np.int64),
        datagrams=np.zeros(16_384, DATAGRAM),
        ftp_expected=np.zeros(4096, np.uint64),
        vlan_zones=vlan_zones,
    )
