"""Walks the packet records in a buffer. Each walk returns (frames found, next offset, why it stopped)."""

from enum import IntEnum

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled, kernel
from sensors.byte_layout import be32, le32
from sensors.capture import SECTION_BLOCK
from sensors.packet_layout import LATEST_TIME

MAX_RECORD_BYTES = 16 * 2**20
INTERFACE_BLOCK = 1
_OLD_PACKET_BLOCK, _SIMPLE_PACKET_BLOCK, _ENHANCED_PACKET_BLOCK = 2, 3, 6
_FILE_MAGICS = (SECTION_BLOCK, 0xA1B2C3D4, 0xA1B23C4D, 0xD4C3B2A1, 0x4D3CB2A1)
_BYTE_ORDER_MAGICS = (0x1A2B3C4D, 0x4D3C2B1A)
_PCAP_VERSIONS = (0x00040002, 0x02000400, 0x00020004, 0x04000200)

INTERFACE = np.dtype([("link_type", "i8"), ("snap", "i8"), ("ticks", "i8"), ("offset_seconds", "i8")])


class Stop(IntEnum):
    NEED_BYTES = 0
    FRAMES_FULL = 1
    HEADER = 2  # a file, section or interface header is next
    OVERSIZED = 3
    DAMAGED = 4


@compiled
def _word(data: np.ndarray, at: int, big: bool) -> int:
    return be32(data, at) if big else le32(data, at)


@compiled
def _starts_file(data: np.ndarray, at: int, big: bool) -> bool:
    """`cat` of two captures puts a file header where a record would be."""
    return _word(data, at, big) in _FILE_MAGICS and (
        _word(data, at + 4, big) in _PCAP_VERSIONS or _word(data, at + 8, big) in _BYTE_ORDER_MAGICS
    )


@compiled
def _put(frame: Row, time: int, offset: int, captured: int, wire: int, link_type: int) -> None:
    frame["time"] = time
    frame["offset"] = offset
    frame["captured"] = captured
    frame["wire"] = max(wire, captured)
    frame["link_type"] = link_type


@kernel
def index_pcap(
    data: np.ndarray, at: int, big: bool, header_bytes: int, interfaces: np.ndarray, frames: np.ndarray
) -> tuple[int, int, int]:
    tick = SECOND // interfaces[0]["ticks"]
    for count in range(len(frames)):
        if at + header_bytes > len(data):
            return count, at, Stop.NEED_BYTES.value
        if _starts_file(data, at, big):
            return count, at, Stop.HEADER.value
        captured, wire = _word(data, at + 8, big), _word(data, at + 12, big)
        if header_bytes + captured > MAX_RECORD_BYTES:
            return count, at, Stop.OVERSIZED.value
        if at + header_bytes + captured > len(data):
            return count, at, Stop.NEED_BYTES.value
        time = _word(data, at, big) * SECOND + _word(data, at + 4, big) * tick
        _put(frames[count], time, at + header_bytes, captured, wire, interfaces[0]["link_type"])
        at += header_bytes + captured
    return len(frames), at, Stop.FRAMES_FULL.value


@compiled
def _block_time(data: np.ndarray, at: int, big: bool, interface: Row) -> int:
    stamp = (_word(data, at + 12, big) & 0x7FFFFFFF) << 32 | _word(data, at + 16, big)
    ticks = interface["ticks"]
    seconds = min(stamp // ticks, LATEST_TIME) + interface["offset_seconds"]
    rest = stamp % ticks
    fraction = rest * SECOND // ticks if ticks <= SECOND else int(rest / ticks * SECOND)
    return min(max(seconds, 0), LATEST_TIME // SECOND - 1) * SECOND + fraction


@compiled
def _read_packet_block(
    data: np.ndarray, at: int, size: int, big: bool, interfaces: np.ndarray, frame: Row
) -> bool:
    if size < 32:
        return False
    index = _word(data, at + 8, big)
    if _word(data, at, big) == _OLD_PACKET_BLOCK:
        index = index >> 16 if big else index & 0xFFFF
    captured = _word(data, at + 20, big)
    if index >= len(interfaces) or 32 + captured > size:
        return False
    time = _block_time(data, at, big, interfaces[index])
    _put(frame, time, at + 28, captured, _word(data, at + 24, big), interfaces[index]["link_type"])
    return True


@kernel
def index_pcapng(
    data: np.ndarray, at: int, big: bool, time: int, interfaces: np.ndarray, frames: np.ndarray
) -> tuple[int, int, int]:
    """`time` is the last packet's: a simple packet block has none of its own."""
    count = 0
    while count < len(frames):
        if at + 12 > len(data):
            return count, at, Stop.NEED_BYTES.value
        kind, size = _word(data, at, big), _word(data, at + 4, big)
        if kind == INTERFACE_BLOCK or _starts_file(data, at, big):
            return count, at, Stop.HEADER.value
        if size > MAX_RECORD_BYTES:
            return count, at, Stop.OVERSIZED.value
        if size < 12 or size % 4:
            return count, at, Stop.DAMAGED.value
        if at + size > len(data):
            return count, at, Stop.NEED_BYTES.value
        if kind in (_ENHANCED_PACKET_BLOCK, _OLD_PACKET_BLOCK):
            if not _read_packet_block(data, at, size, big, interfaces, frames[count]):
                return count, at, Stop.DAMAGED.value
            time = frames[count]["time"]
            count += 1
        elif kind == _SIMPLE_PACKET_BLOCK:
            if size < 16 or len(interfaces) == 0:
                return count, at, Stop.DAMAGED.value
            wire = _word(data, at + 8, big)
            captured = min(wire, size - 16, interfaces[0]["snap"])
            _put(frames[count], time, at + 12, captured, wire, interfaces[0]["link_type"])
            count += 1
        at += size
    return count, at, Stop.FRAMES_FULL.value
