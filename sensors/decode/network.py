"""IPv4, IPv6 and ARP. `wire_end` is where the frame ended on the wire, however little was captured."""

import numpy as np

from redshank_core.addresses import IPV4_PREFIX
from redshank_core.hashing import mix
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto
from sensors.byte_layout import be16, be32, be48, be64, byte
from sensors.decode.layers import Layer, Step
from sensors.packet_layout import Mark

_LARGEST_PACKET = 2**31 - 1
_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _OPTIONS = 0, 43, 44, 51, 60
_ARP_REQUEST, _ARP_REPLY = 1, 2
# Whatever follows is the link's padding.
_ARP_BYTES = 28


@compiled
def ip(data: np.ndarray, at: int, end: int, wire_end: int, packet: Row) -> Step:
    if at + 20 > end:
        return Layer.CUT_SHORT, at
    version = byte(data, at) >> 4
    if version == 4:
        return _ipv4(data, at, wire_end, packet)
    if version != 6:
        return Layer.MALFORMED, at
    if at + 40 > end:
        return Layer.CUT_SHORT, at
    return _ipv6(data, at, end, wire_end, packet)


@compiled
def _ipv4(data: np.ndarray, at: int, wire_end: int, packet: Row) -> Step:
    header = (byte(data, at) & 0x0F) * 4
    length = _true_length(be16(data, at + 2), wire_end - at, packet)
    if header < 20 or length < header:
        return Layer.MALFORMED, at
    _set_ipv4_addresses(packet, be32(data, at + 12), be32(data, at + 16))
    packet["ttl"] = byte(data, at + 8)
    packet["proto"] = byte(data, at + 9)
    packet["length"] = length
    packet["payload"] = length - header
    packet["signature"] = be32(data, at + 4)
    fragment = be16(data, at + 6)
    if fragment & 0x3FFF:
        _mark_fragment(packet, be16(data, at + 4), fragment & 0x1FFF)
    return Layer.TRANSPORT, at + header


@compiled
def _ipv6(data: np.ndarray, at: int, end: int, wire_end: int, packet: Row) -> Step:
    stated = be16(data, at + 4)
    proto = byte(data, at + 6)
    # A length of 0 before a transport or hop-by-hop header means an offloaded packet or a jumbogram.
    unstated = stated == 0 and proto in (_HOP_BY_HOP, Proto.TCP.value, Proto.UDP.value)
    length = _true_length(0 if unstated else 40 + stated, wire_end - at, packet)
    packet["src_hi"], packet["src_lo"] = be64(data, at + 8), be64(data, at + 16)
    packet["dst_hi"], packet["dst_lo"] = be64(data, at + 24), be64(data, at + 32)
    packet["ttl"] = byte(data, at + 7)
    packet["length"] = length
    packet["signature"] = 0
    if byte(data, at + 24) == 0xFF:
        packet["marks"] |= Mark.TO_GROUP
    body, end = at + 40, min(end, at + length)
    while proto in (_HOP_BY_HOP, _ROUTING, _FRAGMENT, _AUTHENTICATION, _OPTIONS) and body + 8 <= end:
        kind, proto, units = proto, byte(data, body), byte(data, body + 1)
        if kind == _FRAGMENT and be16(data, body + 2) & 0xFFF9:
            packet["signature"] = be64(data, body)
            _mark_fragment(packet, be32(data, body + 4), be16(data, body + 2) >> 3)
        body += 8 if kind == _FRAGMENT else (units + 2) * 4 if kind == _AUTHENTICATION else (units + 1) * 8
        if packet["marks"] & Mark.LATER_FRAGMENT:
            break
    packet["proto"] = proto
    packet["payload"] = max(0, at + length - body)
    return Layer.TRANSPORT, body


@compiled
def _true_length(stated: int, on_wire: int, packet: Row) -> int:
    """The header's length leaves out Ethernet padding, but offloading makes it 0 and a forger anything."""
    if stated == 0:
        return min(on_wire, _LARGEST_PACKET)
    return stated if packet["marks"] & Mark.IN_FRAGMENTED_TUNNEL else min(stated, on_wire)


@compiled
def _set_ipv4_addresses(packet: Row, src: int, dst: int) -> None:
    packet["src_hi"], packet["src_lo"] = 0, IPV4_PREFIX | src
    packet["dst_hi"], packet["dst_lo"] = 0, IPV4_PREFIX | dst
    if dst >> 28 == 0xE or dst == 0xFFFFFFFF:
        packet["marks"] |= Mark.TO_GROUP


@compiled
def _mark_fragment(packet: Row, identifier: int, offset: int) -> None:
    # IPv6 can chain fragment headers. The last one counts, or the packet would adopt its own flow.
    packet["marks"] &= ~Mark.FIRST_FRAGMENT.value
    packet["marks"] |= Mark.LATER_FRAGMENT if offset else Mark.FIRST_FRAGMENT
    source = mix(mix(identifier, packet["src_hi"]), packet["src_lo"])
    packet["datagram"] = mix(mix(source, packet["dst_hi"]), packet["dst_lo"])


@compiled
def arp(data: np.ndarray, at: int, end: int, packet: Row) -> Step:
    if at + _ARP_BYTES > end:
        return Layer.CUT_SHORT, at
    operation = be16(data, at + 6)
    if be32(data, at + 2) != 0x08000604 or operation not in (_ARP_REQUEST, _ARP_REPLY):
        return Layer.MALFORMED, at
    _set_ipv4_addresses(packet, be32(data, at + 14), be32(data, at + 24))
    packet["proto"] = Proto.ARP
    packet["subject_mac"] = be48(data, at + 8)
    packet["signature"] = mix(mix(mix(0, be64(data, at + 6)), be64(data, at + 14)), be64(data, at + 20))
    packet["length"] = _ARP_BYTES
    packet["payload"] = packet["ttl"] = 0
    # As ports, the operations pair a reply with its request, and keep "A asks B" apart from "B asks A".
    packet["sport"], packet["dport"] = operation, _ARP_REQUEST + _ARP_REPLY - operation
    packet["marks"] |= Mark.OPENS if operation == _ARP_REQUEST else Mark.REPLIES
    packet["marks"] |= Mark.RESOLVES_ADDRESS
    return Layer.DONE, at
