"""Recognises a UDP service by its payload."""

import numpy as np

from redshank_core.flows import DHCP_NAME_BYTES
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Service
from sensors.byte_layout import be16, be32, be48, byte, has, text
from sensors.port_layout import MDNS_PORT

_SSDP_SEARCH, _SSDP_NOTIFY, _SSDP_REPLY = text(b"M-SEARCH * "), text(b"NOTIFY * "), text(b"HTTP/1.1 200")
_DHCP_COOKIE, _DHCP_OPTIONS_AT = 0x63825363, 240
_DHCP_PAD, _DHCP_HOST_NAME, _DHCP_MESSAGE_TYPE, _DHCP_END, _DHCP_ACK = 0, 12, 53, 255, 5
_COAP_URI_PATH = 11


@compiled
def read_datagram(data: np.ndarray, at: int, end: int, packet: Row) -> None:
    if at + 6 > end:
        return
    if at + _DHCP_OPTIONS_AT <= end and be32(data, at + _DHCP_OPTIONS_AT - 4) == _DHCP_COOKIE:
        packet["service"] = Service.DHCP
        _read_dhcp(data, at, end, packet)
    elif _is_dns_question(data, at, end):
        multicast = packet["dport"] == MDNS_PORT or packet["sport"] == MDNS_PORT
        packet["service"] = Service.MDNS if multicast else Service.DNS
    elif (
        has(data, at, end, _SSDP_SEARCH)
        or has(data, at, end, _SSDP_NOTIFY)
        or has(data, at, end, _SSDP_REPLY)
    ):
        packet["service"] = Service.SSDP
    elif _is_snmp(data, at, end):
        packet["service"] = Service.SNMP
    elif packet["payload"] == 48 and _is_ntp(data, at, end):
        packet["service"] = Service.NTP
    elif end - at == packet["payload"] and _is_coap_request(data, at, end):
        packet["service"] = Service.COAP


@compiled
def _is_dns_question(data: np.ndarray, at: int, end: int) -> bool:
    if at + 17 > end or byte(data, at + 2) & 0x78 or be16(data, at + 4) != 1:
        return False
    at += 12
    while at < end and 0 < byte(data, at) < 64:
        at += 1 + byte(data, at)
    return at + 5 <= end and byte(data, at) == 0 and be16(data, at + 3) & 0x7FFF == 1


@compiled
def _is_snmp(data: np.ndarray, at: int, end: int) -> bool:
    """A BER sequence that starts with the version number, then a community string or version 3's header."""
    length = byte(data, at + 1)
    body = at + 2 + (length & 0x7F if length & 0x80 else 0)
    return (
        byte(data, at) == 0x30 and body + 4 <= end and be32(data, body) in (0x2010004, 0x2010104, 0x2010330)
    )


@compiled
def _is_ntp(data: np.ndarray, at: int, end: int) -> bool:
    """Version 3 or 4, client or server, a real stratum and poll interval, and a root delay under 256 s."""
    version, mode = byte(data, at) >> 3 & 7, byte(data, at) & 7
    sane = byte(data, at + 1) <= 16 and byte(data, at + 2) <= 17 and byte(data, at + 4) == 0
    return version in (3, 4) and mode in (3, 4) and sane and at + 9 <= end and byte(data, at + 8) == 0


@compiled
def _is_coap_request(data: np.ndarray, at: int, end: int) -> bool:
    """The four-byte header alone matches too much, so the options must lead to a path in plain text."""
    first = byte(data, at)
    if first >> 5 != 0b010 or first & 0x0F > 8 or not 1 <= byte(data, at + 1) <= 7:
        return False
    at += 4 + (first & 0x0F)
    option = 0
    while at + 2 <= end and option < _COAP_URI_PATH:
        option += byte(data, at) >> 4
        length = byte(data, at) & 0x0F
        if length == 13:
            at += 1
            length += byte(data, at)
        if option == _COAP_URI_PATH:
            return length > 0 and at + length < end and _is_printable(data, at + 1, at + 1 + length)
        at += 1 + length
    return False


@compiled
def _is_printable(data: np.ndarray, at: int, end: int) -> bool:
    while at < end and 0x20 <= byte(data, at) < 0x7F:
        at += 1
    return at == end


@compiled
def _read_dhcp(data: np.ndarray, at: int, end: int, packet: Row) -> None:
    packet["subject_mac"] = be48(data, at + 28)
    from_client = byte(data, at) == 1
    option = at + _DHCP_OPTIONS_AT
    while option + 2 < end and byte(data, option) != _DHCP_END:
        code, length = byte(data, option), byte(data, option + 1)
        if code == _DHCP_MESSAGE_TYPE and byte(data, option + 2) == _DHCP_ACK:
            packet["dhcp_address"] = be32(data, at + 16)
        elif code == _DHCP_HOST_NAME and from_client:
            for index in range(min(length, DHCP_NAME_BYTES, end - option - 2)):
                packet["dhcp_name"][index] = byte(data, option + 2 + index)
        option += 1 if code == _DHCP_PAD else 2 + length
