"""A flow as the detector holds it. `context` fills it in, and `context.flows.Flows` explains the fields.

Times named `*_ns` are packet times, for people. `now`, `at` and `until` are seconds of observed time.
Addresses are signed here, so that all arithmetic stays in one integer type.
"""

from enum import IntEnum
from typing import Any

import numpy as np

MINUTE, HOUR, DAY = 60, 3600, 86400

# Streams and NAT traversal pick a new port from here up each time, so to a baseline they are one service.
DYNAMIC_UDP, DYNAMIC_PORT = 10_000, 0xFFFF
# In such a service's code: it is used on a neighbour.
LOCAL = 1 << 28


def record(*parts: tuple[Any, ...], **names: str) -> np.dtype:
    """Each keyword is a NumPy type, or `flags`, and holds the names of the fields that have it."""
    scalars = [(name, "?" if kind == "flags" else kind) for kind in names for name in names[kind].split()]
    return np.dtype([*scalars, *parts], align=True)


class Shape(IntEnum):
    TALK = 0  # a TCP connection that was made, or an answered datagram
    SYN = 1  # a handshake that its sender never completed
    STRAY = 2  # TCP outside any connection that we saw
    DATAGRAM = 3  # unanswered
    ECHO = 4  # an ICMP request
    REPLY = 5  # an answer to a question that we did not see
    ERROR = 6  # a lone reset or ICMP error
    GROUP = 7  # to or from no single host
    ARP = 8  # or IPv6 neighbour discovery
    RADIO = 9


class Standing(IntEnum):
    """What a row stands for in a finding."""

    FLOW = 0
    TRAIL = 1  # earlier flows between these parties, which are in no finding yet
    SUMMARY = 2  # what a counter had counted, which another finding may hold too
    CROWD = 3  # the same, from senders that were not kept


VIEW = record(
    i8="""now second start_ns end_ns sender receiver sender_hi sender_lo sender_mac receiver_hi receiver_lo
    receiver_mac packets bytes payload back_packets back_bytes back_payload device sender_device
    receiver_device domain""",
    f8="at until duration learnt_at service_since",
    f4="probability usual_upload",
    i4="position flows opened service habit port sender_port proto role vlan usual_peers days_known",
    u2="shape_bit",
    u1="shape flags back_flags ttl back_ttl category application standing",
    flags="""tcp udp icmp talk opening well_known
    sender_home receiver_home outbound inbound local ipv4 fresh oriented answered closed under_way
    recognised refused evicted cut_short proven known own_mac routed forwards moved rerouted enrolled
    receiver_is_device mature varied poller usual_peer usual_service usual_target usual_admin holds_service
    new_peer new_target accepted_peer heard_back cut_off online off_hours solicited
    usual_name new_name stranger""",
)

# One side's word, by ARP or neighbour discovery, that an address is at a MAC.
CLAIM = record(
    i8="mac owner",
    f8="owner_heard",
    flags="has_other_address owner_routes owner_left",
)
