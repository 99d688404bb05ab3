"""TCP, UDP, SCTP and ICMP. A header that was cut off still leaves a packet between two addresses."""

import numpy as np

from redshank_core.flows import TcpFlag
from redshank_core.hashing import mix
from redshank_core.icmp import ICMP6_REPLIES, ICMP_REPLIES
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto
from sensors.byte_layout import be16, be32, be64, byte
from sensors.decode.datagram_services import read_datagram
from sensors.decode.neighbours import read_neighbour_discovery
from sensors.decode.stream_services import read_segment
from sensors.packet_layout import Mark

_SCTP_INIT, _SCTP_INIT_ACK = 1, 2


def _icmp_table(replies: dict[int, int]) -> np.ndarray:
    """For each type: its mark, and its counterpart."""
    table = np.tile([Mark.OPENS | Mark.ONE_WAY, 0], (256, 1)).astype(np.uint8)
    for request, reply in replies.items():
        table[request], table[reply] = (Mark.OPENS, reply), (Mark.REPLIES, request)
    return table


_ICMP_TYPES = np.stack([_icmp_table(ICMP_REPLIES), _icmp_table(ICMP6_REPLIES)])


@compiled
def transport(data: np.ndarray, at: int, end: int, packet: Row, open_headers: np.ndarray) -> None:
    _sign(data, at, end, packet)
    if packet["marks"] & Mark.LATER_FRAGMENT:
        _locate_payload(at, end, packet)
        return
    proto = packet["proto"]
    if proto == Proto.ICMP or proto == Proto.ICMP6:
        _icmp(data, at, end, packet)
    elif proto in (Proto.TCP.value, Proto.UDP.value, Proto.SCTP.value) and at + 4 <= end:
        packet["sport"], packet["dport"] = be16(data, at), be16(data, at + 2)
        if proto == Proto.TCP:
            _tcp(data, at, end, packet, open_headers)
        elif proto == Proto.UDP:
            packet["payload"] = max(0, packet["payload"] - 8)
            _locate_payload(at + 8, end, packet)
            read_datagram(data, at + 8, end, packet)
        else:
            _sctp(data, at, end, packet)


@compiled
def _locate_payload(at: int, end: int, packet: Row) -> None:
    if at < end:
        packet["payload_at"], packet["captured"] = at, end - at


@compiled
def _sign(data: np.ndarray, at: int, end: int, packet: Row) -> None:
    """The first 24 bytes hold any transport header's checksum; the last 8 help where offloading zeroed it."""
    signature = mix(mix(mix(packet["signature"], packet["src_lo"]), packet["dst_lo"]), packet["length"])
    if at + 8 <= end:
        for start in range(at, min(at + 24, end - 8), 8):
            signature = mix(signature, be64(data, start))
        signature = mix(signature, be64(data, end - 8))
    packet["signature"] = signature


@compiled
def _tcp(data: np.ndarray, at: int, end: int, packet: Row, open_headers: np.ndarray) -> None:
    if at + 14 > end:
        packet["payload"] = max(0, packet["payload"] - 20)
        return
    header = max(20, (byte(data, at + 12) >> 4) * 4)
    flags = byte(data, at + 13) & 0x3F
    packet["seq"] = be32(data, at + 4)
    packet["flags"] = flags
    packet["window"] = be16(data, at + 14) if at + 16 <= end else 0
    packet["payload"] = max(0, packet["payload"] - header)
    if flags & TcpFlag.SYN:
        packet["marks"] |= Mark.REPLIES if flags & TcpFlag.ACK else Mark.OPENS
    _locate_payload(at + header, end, packet)
    if at + header + 3 <= end:
        read_segment(data, at + header, end, packet, open_headers)


@compiled
def _sctp(data: np.ndarray, at: int, end: int, packet: Row) -> None:
    packet["payload"] = max(0, packet["payload"] - 12)
    if at + 13 <= end and byte(data, at + 12) in (_SCTP_INIT, _SCTP_INIT_ACK):
        packet["marks"] |= Mark.OPENS if byte(data, at + 12) == _SCTP_INIT else Mark.REPLIES


@compiled
def _icmp(data: np.ndarray, at: int, end: int, packet: Row) -> None:
    packet["payload"] = max(0, packet["payload"] - 8)
    if at + 2 > end:
        return
    kind, code = byte(data, at), byte(data, at + 1)
    version = 0 if packet["proto"] == Proto.ICMP else 1
    mark = _ICMP_TYPES[version, kind, 0]
    packet["icmp_type"], packet["icmp_code"] = kind, code
    packet["marks"] |= mark
    packet["sport"] = kind
    packet["seq"] = be32(data, at + 4) if at + 8 <= end else 0
    packet["dport"] = code if mark & Mark.ONE_WAY else _ICMP_TYPES[version, kind, 1]
    _locate_payload(at + 8, end, packet)
    if version == 1:
        read_neighbour_discovery(data, at, end, packet)
