"""Writes frames as pcapng, with an interface for each link type."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sensors.capture import SECTION_BLOCK

_INTERFACE_BLOCK, _PACKET_BLOCK = 1, 6
_BYTE_ORDER_MAGIC = 0x1A2B3C4D
_COMMENT_OPTION, _RESOLUTION_OPTION = 1, 9
_LONGEST_OPTION = 0xFFFF


class Frame(NamedTuple):
    time_ns: int
    link_type: int
    wire_bytes: int
    content: bytes


def pcapng_blocks(frames: Iterable[Frame], comment: str) -> Iterator[bytes]:
    section = struct.pack("<IHHq", _BYTE_ORDER_MAGIC, 1, 0, -1)
    yield _block(SECTION_BLOCK, section + _only_option(_COMMENT_OPTION, comment.encode()[:_LONGEST_OPTION]))
    interfaces: dict[int, int] = {}
    for time, link_type, wire, content in frames:
        if link_type not in interfaces:
            interfaces[link_type] = len(interfaces)
            nanoseconds = _only_option(_RESOLUTION_OPTION, b"\x09")
            yield _block(_INTERFACE_BLOCK, struct.pack("<HHI", link_type, 0, 0) + nanoseconds)
        head = struct.pack("<5I", interfaces[link_type], *divmod(time, 1 << 32), len(content), wire)
        yield _block(_PACKET_BLOCK, head + _padded(content))


def _block(kind: int, body: bytes) -> bytes:
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


def _only_option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + _padded(value) + bytes(4)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
