"""Reads a flow record into a VIEW: who sent it to whom, and what shape the exchange had."""

from enum import IntEnum

import numpy as np

from detector.kernels.ports import HOUSEKEEPING, REFLECTOR, ROLES
from detector.kernels.tables import fingerprint, key_of
from redshank_core.flows import SECOND, Family, Missing, TcpFlag, Trait
from redshank_core.home import is_home
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import FlowState, Proto

FIN, SYN, RST, ACK = (int(flag) for flag in (TcpFlag.FIN, TcpFlag.SYN, TcpFlag.RST, TcpFlag.ACK))
_EVERYONE = 0xFFFF_FFFF_FFFF


class Shape(IntEnum):
    TALK = 0  # a TCP connection that was made, or an answered datagram
    SYN = 1  # a handshake that its sender never completed
    STRAY = 2  # TCP outside any connection that we saw
    DATAGRAM = 3  # unanswered
    ECHO = 4  # an ICMP request
    REPLY = 5  # an answer to a question that we did not see
    ERROR = 6  # a lone reset or ICMP error
    GROUP = 7  # to or from no single host
    ARP = 8
    RADIO = 9


@compiled
def read_flow(view: Row, flow: Row, home: np.ndarray, offset: int) -> None:
    view.start_ns = flow.start
    view.at = (flow.start + flow.clock_shift) / SECOND + offset
    view.until = view.at + (flow.end - flow.start) / SECOND
    view.proto = flow.proto
    view.fresh = not flow.traits & Trait.CONTINUES.value
    view.oriented = flow.traits & Trait.ORIENTED.value != 0
    scale = max(np.int64(flow.sampling), 1)
    view.sender_hi, view.sender_lo, view.sender_mac = flow.src_hi, flow.src_lo, flow.src_mac
    view.receiver_hi, view.receiver_lo, view.receiver_mac = flow.dst_hi, flow.dst_lo, flow.dst_mac
    view.sender_port, view.port = flow.sport, flow.dport
    view.packets, view.back_packets = flow.spkts * scale, flow.dpkts * scale
    view.bytes, view.back_bytes = flow.sbytes * scale, flow.dbytes * scale
    view.payload, view.back_payload = flow.src_payload * scale, flow.dst_payload * scale
    view.flags, view.back_flags = flow.src_flags, flow.dst_flags
    view.ttl, view.back_ttl = flow.sttl, flow.dttl
    if flow.missing:
        _fill_gaps(view, flow)
    radio = flow.family != Family.IP.value
    view.ipv4 = not radio and view.sender_hi == 0 and view.sender_lo >> 32 == 0xFFFF
    view.sender = key_of(view.sender_hi + flow.family, view.sender_lo)
    view.receiver = key_of(view.receiver_hi + flow.family, view.receiver_lo)
    view.sender_home = radio or is_home(home, view.sender_hi, view.sender_lo)
    view.receiver_home = radio or is_home(home, view.receiver_hi, view.receiver_lo)
    view.closed = (view.flags | view.back_flags) & (FIN | RST) != 0
    if radio:
        view.shape = Shape.RADIO.value
    elif flow.proto == Proto.ARP.value:
        view.shape = Shape.ARP.value
    elif _is_group(view):
        view.shape = Shape.GROUP.value
    else:
        if _is_backwards(view):
            turn(view)
        view.shape = _shape(view, flow)
        if view.shape == Shape.TALK.value and not flow.src_flags & SYN and flow.dst_flags & SYN:
            view.flags &= ~SYN  # only a server's side was captured, and it opened nothing
    view.answered = view.back_packets > 0
    name_service(view)


@compiled
def forget_hit(view: Row) -> None:
    view.rule = view.shared_key = view.parent_key = view.series_key = view.wave_key = 0
    view.earlier_flows = view.earlier_packets = 0
    view.first_ns, view.observed, view.usual = view.start_ns, 0.0, 0.0
    view.many_senders = view.routine = view.off_hours = False


@compiled
def name_service(view: Row) -> None:
    if view.proto != Proto.TCP.value and view.proto != Proto.UDP.value and view.proto != Proto.SCTP.value:
        view.port = 0
    view.service = (view.proto + 1) << 16 | view.port
    view.role = ROLES[view.port]


@compiled
def network(view: Row) -> int:
    """Stands for the receiver's /16, or its IPv6 /32."""
    return fingerprint(key_of(view.receiver_hi >> 32, view.receiver_lo >> 16 if view.ipv4 else 0))


@compiled
def is_aimed_at_service(view: Row) -> bool:
    """It goes from a client's port to a server's, as no answer does."""
    return (0 < view.port < 1024 or view.role != 0) and view.sender_port >= 1024


@compiled
def turn(view: Row) -> None:
    view.sender, view.receiver = view.receiver, view.sender
    view.sender_hi, view.receiver_hi = view.receiver_hi, view.sender_hi
    view.sender_lo, view.receiver_lo = view.receiver_lo, view.sender_lo
    view.sender_mac, view.receiver_mac = view.receiver_mac, view.sender_mac
    view.sender_home, view.receiver_home = view.receiver_home, view.sender_home
    view.sender_port, view.port = view.port, view.sender_port
    view.packets, view.back_packets = view.back_packets, view.packets
    view.bytes, view.back_bytes = view.back_bytes, view.bytes
    view.payload, view.back_payload = view.back_payload, view.payload
    view.flags, view.back_flags = view.back_flags, view.flags
    view.ttl, view.back_ttl = view.back_ttl, view.ttl


@compiled
def _fill_gaps(view: Row, flow: Row) -> None:
    """Stand-ins for the rules, where the record's source gave no payload sizes or no flags."""
    if flow.missing & Missing.PAYLOAD.value:
        headers = (60 if flow.proto == Proto.TCP.value else 28) + 20 * (flow.src_hi != 0)
        view.payload = max(view.bytes - headers * view.packets, 0)
        view.back_payload = max(view.back_bytes - headers * view.back_packets, 0)
        if flow.proto == Proto.TCP.value and not flow.missing & Missing.TCP_FLAGS.value:
            # Options and link padding pass for a little data. A side that sent any would have pushed it.
            view.payload *= view.flags & TcpFlag.PSH.value != 0 or view.payload > headers * view.packets
            view.back_payload *= view.back_flags & TcpFlag.PSH.value != 0
    if flow.missing & Missing.TCP_FLAGS.value and flow.proto == Proto.TCP.value:
        talked = view.payload + view.back_payload > 0
        if flow.state == FlowState.REQ.value or (flow.state == FlowState.RST.value and not talked):
            view.flags = SYN
        elif view.packets and (talked or view.back_packets or view.packets > 2):
            view.flags = SYN | ACK | (0 if flow.state == FlowState.CON.value else FIN)


@compiled
def _is_group(view: Row) -> bool:
    if not view.ipv4:
        return view.receiver_hi >> 56 == -1 or (view.sender_hi | view.sender_lo) == 0
    address = view.receiver_lo & 0xFFFFFFFF
    if address >> 28 == 0xE or address == 0xFFFFFFFF or (view.sender_lo + 1) & 0xFFFFFFFF <= 1:
        return True
    if view.receiver_mac:
        return view.receiver_mac == _EVERYONE and address & 3 == 3
    return view.receiver_home and address & 0xFF == 0xFF and view.proto == Proto.UDP.value


@compiled
def _is_backwards(view: Row) -> bool:
    """The record's `src` said nothing, or only refused what the other side sent."""
    if view.back_packets == 0:
        return False
    refused = view.flags & RST != 0 and view.flags & SYN == 0 and view.back_flags & RST == 0
    return view.packets == 0 or (refused and view.payload == 0 and view.packets <= view.back_packets)


@compiled
def _shape(view: Row, flow: Row) -> int:
    if view.proto == Proto.TCP.value:
        return _tcp_shape(view, flow)
    if view.proto == Proto.ICMP.value or view.proto == Proto.ICMP6.value:
        kind = flow.icmp_type
        if view.proto == Proto.ICMP6.value and kind >= 130:
            return Shape.GROUP.value  # neighbour discovery and its kin
        request = kind == 0 or kind == 8 or 13 <= kind <= 18 if view.ipv4 else kind >= 128
        if not request:
            return Shape.ERROR.value
        return Shape.ECHO.value if flow.spkts else Shape.REPLY.value
    # A few answers do not make a torrent of datagrams a conversation.
    if view.back_packets * 200 > view.packets:
        return Shape.TALK.value
    server = 0 < view.sender_port < 1024 or ROLES[view.sender_port] & (REFLECTOR | HOUSEKEEPING) != 0
    if server and view.payload and view.port != view.sender_port and not ROLES[view.port] & HOUSEKEEPING:
        return Shape.REPLY.value
    return Shape.DATAGRAM.value


@compiled
def _tcp_shape(view: Row, flow: Row) -> int:
    """Judged from the sender's own flags where it can be, as many captures hold one direction only."""
    if view.flags & SYN:
        if not view.flags & ACK or (view.flags & RST and not view.payload and not view.back_packets):
            return Shape.TALK.value if view.back_payload else Shape.SYN.value
        if flow.src_flags & SYN:
            lone = view.packets == 1 and not view.payload and not view.back_flags & SYN
            return Shape.STRAY.value if lone else Shape.TALK.value
        return Shape.TALK.value if view.payload or view.flags & FIN else Shape.REPLY.value
    if (view.oriented and not view.fresh) or view.back_payload:
        return Shape.TALK.value
    if view.back_packets and not view.back_flags & RST:
        return Shape.TALK.value
    return Shape.ERROR.value if view.flags & RST and not view.payload else Shape.STRAY.value
