"""The tunnels that mirror ports are carried in. Each gives the inner layer, or DONE if it is none."""

import numpy as np

from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto
from sensors.byte_layout import be16, byte
from sensors.decode.layers import Layer, Step, after_ethertype
from sensors.packet_layout import Mark

_IP_IN_IP = (4, 41)
_GRE = 47
_VXLAN_PORTS = (4789, 8472)
_GENEVE_PORT, _TZSP_PORT, _HP_ERM_PORT = 6081, 37008, 7932
_TZSP_ETHERNET, _TZSP_WIFI = 1, 18
_TZSP_PADDING, _TZSP_END = 0, 1
_HP_ERM_HEADER_BYTES = 12
_BRIDGED_ETHERNET, _ERSPAN_2, _ERSPAN_3 = 0x6558, 0x88BE, 0x22EB
_ERSPAN_IP_FRAME = 2


@compiled
def tunnel(data: np.ndarray, at: int, end: int, packet: Row) -> Step:
    if packet["marks"] & Mark.LATER_FRAGMENT or at + 28 > end:
        return Layer.DONE, at
    proto = packet["proto"]
    if proto in _IP_IN_IP:
        return Layer.IP, at
    if proto == _GRE:
        return _gre(data, at)
    if proto == Proto.UDP:
        port, body = be16(data, at + 2), at + 8
        if port in _VXLAN_PORTS and byte(data, body) & 0x08:
            return Layer.ETHERNET, body + 8
        if port == _GENEVE_PORT and byte(data, body) >> 6 == 0:
            return _carried(be16(data, body + 2)), body + 8 + 4 * (byte(data, body) & 0x3F)
        if port == _TZSP_PORT:
            return _tzsp(data, body, end)
        if port == _HP_ERM_PORT:
            return Layer.ETHERNET, body + _HP_ERM_HEADER_BYTES
    return Layer.DONE, at


@compiled
def _tzsp(data: np.ndarray, at: int, end: int) -> Step:
    """Version 1, a frame received or sent, its link, and tags up to an end mark."""
    link, tag = be16(data, at + 2), at + 4
    if be16(data, at) not in (0x0100, 0x0101):
        return Layer.DONE, at
    if link not in (_TZSP_ETHERNET, _TZSP_WIFI):
        return Layer.UNKNOWN_PROTOCOL, at
    while tag + 2 <= end and byte(data, tag) != _TZSP_END:
        tag += 1 if byte(data, tag) == _TZSP_PADDING else 2 + byte(data, tag + 1)
    return (Layer.ETHERNET if link == _TZSP_ETHERNET else Layer.WIFI), tag + 1


@compiled
def _gre(data: np.ndarray, at: int) -> Step:
    flags, kind = be16(data, at), be16(data, at + 2)
    # Source routing, or the version that PPTP uses.
    if flags & 0x4007:
        return Layer.DONE, at
    checksum, key, sequence = flags >> 15 & 1, flags >> 13 & 1, flags >> 12 & 1
    body = at + 4 * (1 + checksum + key + sequence)
    if kind == _ERSPAN_2:
        # Type I has the same number, but neither a sequence number nor a header.
        return Layer.ETHERNET, body + 8 * sequence
    if kind == _ERSPAN_3:
        is_ip = byte(data, body + 10) >> 2 & 0x1F == _ERSPAN_IP_FRAME
        return (Layer.IP if is_ip else Layer.ETHERNET), body + 12 + 8 * (byte(data, body + 11) & 1)
    return _carried(kind), body


@compiled
def _carried(kind: int) -> Layer:
    return Layer.ETHERNET if kind == _BRIDGED_ETHERNET else after_ethertype(kind)
