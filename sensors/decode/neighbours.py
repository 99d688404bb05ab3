"""IPv6 neighbour discovery, told as ARP is: as an exchange between the asker and the address asked for."""

import numpy as np

from redshank_core.jit import Row, compiled
from sensors.byte_layout import be48, be64, byte
from sensors.packet_layout import Mark

_SOLICITATION, _ADVERTISEMENT = 135, 136
_SOURCE_LINK_ADDRESS, _TARGET_LINK_ADDRESS = 1, 2
_TARGET_AT, _OPTIONS_AT = 8, 24


@compiled
def read_neighbour_discovery(data: np.ndarray, at: int, end: int, packet: Row) -> None:
    """One that is cut, fragmented or about a group address stays a plain ICMPv6 message."""
    kind = packet["icmp_type"]
    if kind not in (_SOLICITATION, _ADVERTISEMENT) or at + _OPTIONS_AT > end:
        return
    if byte(data, at + _TARGET_AT) == 0xFF or packet["marks"] & Mark.FIRST_FRAGMENT:
        return
    target = be64(data, at + _TARGET_AT), be64(data, at + _TARGET_AT + 8)
    packet["marks"] |= Mark.RESOLVES_ADDRESS
    if kind == _SOLICITATION:
        packet["dst_hi"], packet["dst_lo"] = target
        packet["subject_mac"] = _link_address(data, at + _OPTIONS_AT, end, _SOURCE_LINK_ADDRESS)
        return
    packet["src_hi"], packet["src_lo"] = target
    packet["subject_mac"] = _link_address(data, at + _OPTIONS_AT, end, _TARGET_LINK_ADDRESS)
    if packet["subject_mac"] == 0:
        packet["subject_mac"] = packet["src_mac"]
    # Even when all nodes are told, the advertised address is the side that answers.
    packet["marks"] &= ~Mark.TO_GROUP.value


@compiled
def _link_address(data: np.ndarray, at: int, end: int, wanted: int) -> int:
    """The MAC in that option, or 0. Lengths are in units of eight bytes."""
    while at + 8 <= end and byte(data, at + 1):
        if byte(data, at) == wanted and byte(data, at + 1) == 1:
            return be48(data, at + 2)
        at += 8 * byte(data, at + 1)
    return 0
