"""The tags that switches put into a frame besides a VLAN's. Most only have to be passed over."""

import numpy as np

from redshank_core.jit import Row, compiled
from sensors.byte_layout import be16, byte
from sensors.decode import layers
from sensors.decode.layers import Layer, Step, after_ethertype

# Link types of a Linux switch's conduit (DSA), as numbered in pcap files.
BROADCOM, BROADCOM_PREPENDED, MARVELL, MARVELL_ETHERTYPE = 281, 282, 284, 285
_MARVELL_WAS_TAGGED = 0x20
_REALTEK_LONG_TAG, _REALTEK_SHORT_TAG = 0x04, 0xA
_ARISTA_48_BITS = 0x20


@compiled
def conduit_tag(data: np.ndarray, at: int, end: int, link_type: int, packet: Row) -> Step:
    """`at` is just past the MACs. These tags have no Ethertype, or one that the device's maker chose."""
    tag = at + 4 if link_type == MARVELL_ETHERTYPE else at
    if link_type != BROADCOM:
        _note_marvell_vlan(data, tag, end, packet)
    return _ethertype_at(data, tag + 4, end)


@compiled
def switch_tag(data: np.ndarray, at: int, end: int, packet: Row) -> Step:
    """`at` is just past the tag's Ethertype."""
    if at + 4 > end:
        return Layer.CUT_SHORT, at
    kind, size = be16(data, at - 2), 6
    if kind == layers.BACKBONE_TAG:
        # A tag before this one was the provider's.
        packet["vlan"] = 0
        return Layer.ETHERNET, at + 4
    if kind in (layers.VN_TAG, layers.HSR_TAG, layers.REDUNDANCY_TAG):
        size = 4
    elif kind == layers.ARISTA_TIME_TAG:
        size = 10 if byte(data, at + 3) == _ARISTA_48_BITS else 12
    elif kind == layers.MARVELL_TAG:
        _note_marvell_vlan(data, at + 2, end, packet)
    elif kind == layers.REALTEK_TAG and byte(data, at) >> 4 == _REALTEK_SHORT_TAG:
        size = 2
    elif kind == layers.REALTEK_TAG and byte(data, at) != _REALTEK_LONG_TAG:
        # Its switches look for loops with the same Ethertype.
        return Layer.NOT_IP, at
    return _ethertype_at(data, at + size, end)


@compiled
def _note_marvell_vlan(data: np.ndarray, tag: int, end: int, packet: Row) -> None:
    """This tag takes the place of the frame's VLAN tag."""
    if tag + 4 <= end and byte(data, tag) & _MARVELL_WAS_TAGGED:
        packet["vlan"] = be16(data, tag + 2) & 0x0FFF


@compiled
def _ethertype_at(data: np.ndarray, at: int, end: int) -> Step:
    if at + 2 > end:
        return Layer.CUT_SHORT, at
    return after_ethertype(be16(data, at)), at + 2
