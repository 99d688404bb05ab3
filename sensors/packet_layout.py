"""The rows that pass between the sensor's steps: a frame's place in a buffer, and a decoded packet."""

from enum import IntEnum

import numpy as np

from redshank_core.flows import DHCP_NAME_BYTES
from redshank_core.jit import compiled

# Times are held below this (the year 2116), so that the sum of two still fits in 64 bits.
LATEST_TIME = 2**62 - 1
_SEQUENCE_SPACE = 2**32

FRAME = np.dtype(
    [("time", "i8"), ("offset", "i8"), ("captured", "i8"), ("wire", "i8"), ("link_type", "i8")], align=True
)


class Mark(IntEnum):
    """Bits of a packet's `marks`."""

    OPENS = 1  # by its type, the sender began the exchange
    REPLIES = 2  # by its type, the receiver did
    ONE_WAY = 4  # nothing is ever its answer
    TO_GROUP = 8
    FIRST_FRAGMENT = 16
    LATER_FRAGMENT = 32
    IN_FRAGMENTED_TUNNEL = 64
    PASSWORD = 128
    LOGIN_REFUSED = 256
    HTTP_RESPONSE = 512
    RESOLVES_ADDRESS = 1024  # ARP, or IPv6 neighbour discovery
    FROM_CLIENT = 2048  # by its payload
    FROM_SERVER = 4096


PACKET = np.dtype(
    [
        ("time", "i8"),
        ("src_hi", "u8"),
        ("src_lo", "u8"),
        ("dst_hi", "u8"),
        ("dst_lo", "u8"),
        ("src_mac", "u8"),
        ("dst_mac", "u8"),
        # The MAC that ARP or neighbour discovery claims for the sender, or DHCP's client.
        ("subject_mac", "u8"),
        # A hash that a mirrored or routed copy of the packet shares.
        ("signature", "u8"),
        # A hash that the fragments of one datagram share.
        ("datagram", "u8"),
        # Where the payload begins in the batch's bytes, and below, how much of it was captured.
        ("payload_at", "i8"),
        ("captured", "i4"),
        # 0, or its row among the batch's facts, counted from 1.
        ("facts", "i4"),
        ("length", "i4"),
        ("payload", "i4"),
        ("http_header_bytes", "i4"),
        # For ICMP, the second half of its header.
        ("seq", "u4"),
        ("dhcp_address", "u4"),
        ("sport", "u2"),
        ("dport", "u2"),
        ("window", "u2"),
        ("vlan", "u2"),
        ("proto", "u2"),
        ("marks", "u2"),
        ("http_requests", "u2"),
        ("ftp_data_port", "u2"),
        ("family", "u1"),
        ("ttl", "u1"),
        ("flags", "u1"),
        ("service", "u1"),
        ("icmp_type", "u1"),
        ("icmp_code", "u1"),
        ("dhcp_name", "u1", DHCP_NAME_BYTES),
    ],
    align=True,
)


@compiled
def sequence_ahead(seq: int, reference: int) -> int:
    """How far one TCP sequence number lies after another, where numbers wrap round."""
    return (seq + _SEQUENCE_SPACE * 3 // 2 - reference) % _SEQUENCE_SPACE - _SEQUENCE_SPACE // 2
