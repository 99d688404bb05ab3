"""The flow record: what a sensor knows about one conversation, for at most 60 seconds of it.

`src` opened the conversation and `dst` answered. Times are nanoseconds since the epoch, in packet time.

The record grows by adding fields: numbers, fixed text or fixed arrays of those. Each addition takes a new
bit of `Missing` and an entry in `MISSING_FIELDS`, and messages and snapshots follow by themselves. A field
that has been released keeps its name, its type and its codes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from redshank_core.facts import FACT_GROUPS, FACTS

SECOND = 1_000_000_000
# The watermark of a source that has ended: nothing more will come.
END_OF_INPUT = 2**62
# The watermark of a source that has not completed a second yet.
BEFORE_INPUT = -1
DHCP_NAME_BYTES = 32


class Family(IntEnum):
    """What the address columns hold."""

    IP = 0  # IPv6, or IPv4 mapped into ::ffff:0:0/96
    WPAN = 1
    ZIGBEE = 2
    BLE = 3


class TcpFlag(IntEnum):
    FIN = 1
    SYN = 2
    RST = 4
    PSH = 8
    ACK = 16
    URG = 32


class Trait(IntEnum):
    """Bits of `traits`."""

    CONTINUES = 1  # an earlier record began this conversation
    ORIENTED = 2  # a handshake, an ICMP type or an ARP operation showed who is `src`; else it is a guess
    EVICTED = 4  # emitted early because the flow table was full
    SERVICE_SEEN = 8  # `service` comes from the payload, not the port
    UNFINISHED = 16  # the input ended before the flow's time-out, so its answer may lie past the end


class Missing(IntEnum):
    """The 63 bits of `missing`: groups of fields that the record's source could not give. They hold 0."""

    MACS = 1
    TTL = 2
    LOSS = 4
    GAPS = 8
    WINDOW = 16
    SEQUENCE = 32
    HANDSHAKE = 64
    APPLICATION = 128
    TCP_FLAGS = 256
    PAYLOAD = 512
    # The facts. The first release has only 16 bits, and never sees these.
    PROTOCOL = 1 << 16
    NAMES = 1 << 17
    IDENTITY = 1 << 18
    LOOKUPS = 1 << 19
    OFFERS = 1 << 20
    REQUESTS = 1 << 21
    OPERATIONS = 1 << 22
    LOGINS = 1 << 23
    ECHOES = 1 << 24
    PATTERNS = 1 << 25
    SHAPE = 1 << 26


MISSING_FIELDS: dict[Missing, tuple[str, ...]] = {
    Missing.MACS: ("src_mac", "dst_mac"),
    Missing.TTL: ("sttl", "dttl"),
    Missing.LOSS: ("sloss", "dloss"),
    Missing.GAPS: ("sinpkt", "dinpkt", "sjit", "djit"),
    Missing.WINDOW: ("swin", "dwin"),
    Missing.SEQUENCE: ("stcpb", "dtcpb"),
    Missing.HANDSHAKE: ("synack", "ackdat"),
    Missing.APPLICATION: ("http_requests", "http_body_bytes", "ftp_logins", "login_failures"),
    Missing.TCP_FLAGS: ("src_flags", "dst_flags"),
    Missing.PAYLOAD: ("src_payload", "dst_payload"),
    **{Missing[group.upper()]: names for group, names in FACT_GROUPS.items()},
}
MISSING_FACTS = sum(Missing[group.upper()] for group in FACT_GROUPS)

# The record without its facts.
METERED = np.dtype(
    [
        ("start", "i8"),
        ("end", "i8"),
        # Add to start or end for a time that never steps back. 0 until the capture's clock does.
        ("clock_shift", "i8"),
        # The whole second, on that steady clock, in which the sensor let the record go.
        ("released", "i8"),
        ("src_hi", "u8"),
        ("src_lo", "u8"),
        ("dst_hi", "u8"),
        ("dst_lo", "u8"),
        # As on the frames, so a router's for whatever lies behind it. 0 where the link has none.
        ("src_mac", "u8"),
        ("dst_mac", "u8"),
        # ARP and IPv6 neighbour discovery: the MAC that this side's packets claimed for its address. A new
        # claim starts a new record. `dst` is the address that was asked for or advertised.
        ("src_claimed_mac", "u8"),
        ("dst_claimed_mac", "u8"),
        # DHCP: the client that the exchange is about. A new client starts a new record.
        ("dhcp_mac", "u8"),
        # Either count may be 0: a lone echo reply or ARP reply has only a `dst` side.
        ("spkts", "i8"),
        ("dpkts", "i8"),
        # From the IP header on.
        ("sbytes", "i8"),
        ("dbytes", "i8"),
        # After the transport header.
        ("src_payload", "i8"),
        ("dst_payload", "i8"),
        ("http_body_bytes", "i8"),
        ("missing", "i8"),
        # Seconds.
        ("synack", "f8"),
        ("ackdat", "f8"),
        # Milliseconds.
        ("sinpkt", "f4"),
        ("dinpkt", "f4"),
        ("sjit", "f4"),
        ("djit", "f4"),
        ("sloss", "i4"),
        ("dloss", "i4"),
        ("http_requests", "i4"),
        ("ftp_logins", "i4"),
        # Refusals in clear text: FTP 530, HTTP and RTSP 401, MQTT CONNACK, telnet, SMTP 535.
        ("login_failures", "i4"),
        ("stcpb", "u4"),
        ("dtcpb", "u4"),
        # The IPv4 address that a DHCP ACK gave to `dhcp_mac`.
        ("dhcp_address", "u4"),
        # One packet in this many was seen. The counts are of those seen.
        ("sampling", "u4"),
        ("swin", "u2"),
        ("dwin", "u2"),
        # ICMP has its type and that type's counterpart (or else its code) here, as in Community ID.
        ("sport", "u2"),
        ("dport", "u2"),
        ("vlan", "u2"),
        ("proto", "u2"),
        ("family", "u1"),
        ("service", "u1"),
        ("state", "u1"),
        ("traits", "u1"),
        ("src_flags", "u1"),
        ("dst_flags", "u1"),
        ("sttl", "u1"),
        ("dttl", "u1"),
        ("icmp_type", "u1"),
        ("icmp_code", "u1"),
        # Text from the network: any bytes.
        ("dhcp_name", f"S{DHCP_NAME_BYTES}"),
    ],
    align=True,
)
FLOW = np.dtype([(name, part[name]) for part in (METERED, FACTS) for name in part.names or ()], align=True)


@dataclass(frozen=True)
class FlowBatch:
    """Flows in order of `released`. Every flow released at or before `watermark` is in it or came before."""

    flows: np.ndarray
    watermark: int


def no_flows() -> np.ndarray:
    return np.zeros(0, FLOW)


def concat(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join arrays of one record type. As plain bytes NumPy copies whole rows, not field by field."""
    dtype = parts[0].dtype
    return np.concatenate([part.view(f"V{dtype.itemsize}") for part in parts]).view(dtype)
