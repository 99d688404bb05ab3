"""Link layers, and the shims between them and IP."""

import numpy as np

from redshank_core.jit import Row, compiled
from sensors.byte_layout import be16, be32, be48, byte, le16, le32
from sensors.decode import switch_tags
from sensors.decode.layers import FIRST_HEADER, Layer, Step, after_ethertype

# Link types, as numbered in pcap files.
_ETHERNET, _PPPOE, _CISCO_HDLC, _WIFI, _COOKED, _RADIOTAP, _COOKED_2 = 1, 51, 104, 105, 113, 127, 276
_LOOPBACK = (0, 108)
_PPP = (9, 50)
_RAW_IP = (12, 14, 101, 228, 229)

_SNAP = 0xAAAA0300
# LLC's addresses for its own tests, spanning tree, a vendor's protocol and IS-IS.
_LLC_HOUSEKEEPING = (0x0001, 0x4242, 0xAAAA, 0xFEFE)
_WIFI_DATA = 0x08
_CIPHER_HEADER_BYTES = 8
_PPP_IP, _PPP_MPLS = (0x21, 0x57), (0x281, 0x283)
_FIRST_PPP_CONTROL = 0x8000
_CISCO_ADDRESSES = (0x0F00, 0x8F00)


@compiled
def first_layer(data: np.ndarray, at: int, end: int, wire_end: int, link_type: int, packet: Row) -> Step:
    if link_type == _ETHERNET:
        return _called_ethernet(data, at, end, wire_end, packet), at
    if link_type in _RAW_IP:
        return Layer.IP, at
    if link_type == _COOKED:
        return _cooked(data, at + 16, end, at + 14, at + 5, packet)
    if link_type == _COOKED_2:
        return _cooked(data, at + 20, end, at, at + 11, packet)
    if link_type in _LOOPBACK:
        return Layer.IP, at + 4
    if link_type in _PPP:
        return Layer.PPP, at
    if link_type == _PPPOE:
        return Layer.PPPOE, at
    if link_type == _WIFI:
        return Layer.WIFI, at
    if link_type == switch_tags.BROADCOM_PREPENDED:
        return Layer.ETHERNET, at + 4
    if link_type in (switch_tags.BROADCOM, switch_tags.MARVELL, switch_tags.MARVELL_ETHERTYPE):
        ethernet(data, at, end, packet)
        return switch_tags.conduit_tag(data, at + 12, end, link_type, packet)
    if link_type not in (_RADIOTAP, _CISCO_HDLC):
        return Layer.UNKNOWN_LINK, at
    if at + 4 > end:
        return Layer.CUT_SHORT, at
    if link_type == _RADIOTAP:
        return Layer.WIFI, at + le16(data, at + 2)
    return after_ethertype(be16(data, at + 2)), at + 4


@compiled
def _called_ethernet(data: np.ndarray, at: int, end: int, wire_end: int, packet: Row) -> Layer:
    """Windows' Pktmon calls every link Ethernet, even Wi-Fi and raw IP. True Ethernet comes first."""
    if at + 24 > end or be16(data, at + 12) in (0x0800, 0x86DD, 0x0806, 0x8100):
        return Layer.ETHERNET
    if byte(data, at) & 0x0F == _WIFI_DATA:
        layer, body = wifi(data, at, end, packet)
        if layer == Layer.LLC and be32(data, body) == _SNAP:
            return Layer.WIFI
    is_ipv4 = byte(data, at) == 0x45 and be16(data, at + 2) == wire_end - at
    is_ipv6 = byte(data, at) >> 4 == 6 and be16(data, at + 4) + 40 == wire_end - at
    return Layer.IP if (is_ipv4 or is_ipv6) and not _is_ethernet(data, at, end) else Layer.ETHERNET


@compiled
def _cooked(data: np.ndarray, body: int, end: int, type_at: int, address_length_at: int, packet: Row) -> Step:
    """Linux cooked headers give the sender's address only."""
    if body > end:
        return Layer.CUT_SHORT, body
    if byte(data, address_length_at) == 6:
        packet["src_mac"] = be48(data, address_length_at + 1)
    return after_ethertype(be16(data, type_at)), body


@compiled
def ethernet(data: np.ndarray, at: int, end: int, packet: Row) -> Step:
    if at + 14 > end:
        return Layer.CUT_SHORT, at
    packet["dst_mac"] = be48(data, at)
    packet["src_mac"] = be48(data, at + 6)
    return after_ethertype(be16(data, at + 12)), at + 14


@compiled
def vlan(data: np.ndarray, at: int, end: int, packet: Row) -> Step:
    """Of stacked tags the innermost counts: it is the one that the site itself gave."""
    if at + 4 > end:
        return Layer.CUT_SHORT, at
    identifier = be16(data, at) & 0x0FFF
    if identifier:
        packet["vlan"] = identifier
    return after_ethertype(be16(data, at + 2)), at + 4


@compiled
def llc(data: np.ndarray, at: int, end: int) -> Step:
    if at + 8 <= end and be32(data, at) == _SNAP and be16(data, at + 4) == 0:
        return after_ethertype(be16(data, at + 6)), at + 8
    is_known = at + 2 <= end and be16(data, at) in _LLC_HOUSEKEEPING
    return (Layer.NOT_IP if is_known else Layer.UNKNOWN_PROTOCOL), at


@compiled
def mpls(data: np.ndarray, at: int, end: int) -> Step:
    if at + 5 > end:
        return Layer.CUT_SHORT, at
    if not byte(data, at + 2) & 1:
        return Layer.MPLS, at + 4
    # MPLS does not say what it carries: IP, or an Ethernet pseudowire with or without a control word.
    body = at + 4
    nibble = byte(data, body) >> 4
    if nibble in (4, 6):
        return Layer.IP, body
    if _is_ethernet(data, body, end) and not (be16(data, body) == 0 and _is_ethernet(data, body + 4, end)):
        return Layer.ETHERNET, body
    return (Layer.ETHERNET if nibble == 0 else Layer.UNKNOWN_PROTOCOL), body + 4


@compiled
def _is_ethernet(data: np.ndarray, at: int, end: int) -> bool:
    layer = after_ethertype(be16(data, at + 12)) if at + 14 <= end else Layer.CUT_SHORT
    return layer.value >= FIRST_HEADER and layer != Layer.LLC


@compiled
def ppp(data: np.ndarray, at: int, end: int) -> Step:
    if at + 4 > end:
        return Layer.CUT_SHORT, at
    # A serial link's captures may have Cisco's framing under PPP's link type.
    if be16(data, at) in _CISCO_ADDRESSES:
        return after_ethertype(be16(data, at + 2)), at + 4
    if be16(data, at) == 0xFF03:
        at += 2
    # An odd first byte is a protocol number compressed to one byte.
    protocol, size = (byte(data, at), 1) if byte(data, at) & 1 else (be16(data, at), 2)
    if protocol in _PPP_MPLS:
        return Layer.MPLS, at + size
    if protocol in _PPP_IP:
        return Layer.IP, at + size
    return (Layer.NOT_IP if protocol >= _FIRST_PPP_CONTROL else Layer.UNKNOWN_PROTOCOL), at + size


@compiled
def wifi(data: np.ndarray, at: int, end: int, packet: Row) -> Step:
    """Unencrypted 802.11 data frames. Of an aggregate (A-MSDU), the first packet."""
    if at + 24 > end:
        return Layer.NOT_IP, at
    control, flags = byte(data, at), byte(data, at + 1)
    to_network, from_network, encrypted = flags & 1, flags & 2, flags & 0x40
    body = at + (30 if to_network and from_network else 24)
    quality_of_service = body
    if control & 0x80:
        body += 6 if flags & 0x80 else 2
    if control & 0x4C != _WIFI_DATA or body + 4 > end:
        return Layer.NOT_IP, at
    # A driver that decrypts a frame may leave the flag set, and the cipher's header in place.
    if encrypted and be32(data, body) != _SNAP:
        body += _CIPHER_HEADER_BYTES
        if body + 4 > end or be32(data, body) != _SNAP:
            return Layer.ENCRYPTED, at
    packet["dst_mac"] = be48(data, at + (16 if to_network else 4))
    packet["src_mac"] = be48(data, at + (10 if not from_network else 24 if to_network else 16))
    is_aggregate = control & 0x80 and byte(data, quality_of_service) & 0x80 and be32(data, body) != _SNAP
    if is_aggregate:
        body += 14
    if body + 4 > end:
        return Layer.NOT_IP, at
    # Some drivers pad the header to a multiple of four bytes.
    if le32(data, body) >> 16 == 0xAAAA:
        body += 2
    if is_aggregate:
        packet["dst_mac"], packet["src_mac"] = be48(data, body - 14), be48(data, body - 8)
    return Layer.LLC, body
