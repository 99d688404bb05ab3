"""A pcap or pcapng stream as batches of frames, in bounded memory. Files, pipes and dumpcap all use it."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sensors.capture import PCAP_VARIANTS, SECTION_BLOCK
from sensors.capture.index import (
    INTERFACE,
    INTERFACE_BLOCK,
    MAX_RECORD_BYTES,
    Stop,
    index_pcap,
    index_pcapng,
)
from sensors.packet_layout import FRAME

# Small enough that a batch's bytes are still in the processor's cache when they are decoded.
READ_BYTES = 2**20
FRAMES_PER_BATCH = 8192
MAX_INTERFACES = 4096
_PCAP_HEADER_BYTES = 24
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14
_OVERSIZED = f"a record is larger than the limit of {MAX_RECORD_BYTES // 2**20} MiB"
_MALFORMED = "a block is malformed"


class CaptureError(Exception):
    """The stream is no capture, or cannot be followed any further."""


class Frames(NamedTuple):
    """`rows` point into `data`. Both are reused, so decode them before asking for more."""

    data: np.ndarray
    rows: np.ndarray


class CaptureParser:
    """Read into `space()`, then take the frames from `parse(bytes read)`."""

    def __init__(self) -> None:
        self._buffer = np.empty(MAX_RECORD_BYTES + READ_BYTES, np.uint8)
        self._rows = np.empty(FRAMES_PER_BATCH, FRAME)
        self._at = self._filled = 0
        self._interfaces = np.zeros(0, INTERFACE)
        self._header_is_next = True
        self._order = "<"
        self._pcap_record_header: int | None = None
        self._last_time = 0

    @property
    def mid_record(self) -> bool:
        return self._at < self._filled

    def space(self) -> memoryview:
        if self._at:
            rest = self._filled - self._at
            self._buffer[:rest] = self._buffer[self._at : self._filled]
            self._at, self._filled = 0, rest
        return self._buffer[self._filled : self._filled + READ_BYTES].data

    def parse(self, added: int) -> Iterator[Frames]:
        self._filled += added
        data = self._buffer[: self._filled]
        while not self._header_is_next or self._read_header(data[self._at :].data):
            count, self._at, stop = self._index(data)
            if count:
                self._last_time = int(self._rows["time"][count - 1])
                yield Frames(data, self._rows[:count])
            self._header_is_next = stop == Stop.HEADER
            if stop == Stop.NEED_BYTES:
                return
            if stop in (Stop.OVERSIZED, Stop.DAMAGED):
                raise CaptureError(_OVERSIZED if stop == Stop.OVERSIZED else _MALFORMED)

    def _index(self, data: np.ndarray) -> tuple[int, int, int]:
        big = self._order == ">"
        if self._pcap_record_header:
            return index_pcap(data, self._at, big, self._pcap_record_header, self._interfaces, self._rows)
        return index_pcapng(data, self._at, big, self._last_time, self._interfaces, self._rows)

    def _read_header(self, data: memoryview) -> bool:
        """False while the header is not all there."""
        if len(data) < 12:
            return False
        for order in "<>":
            (magic,) = struct.unpack_from(order + "I", data)
            if magic in PCAP_VARIANTS:
                return self._read_pcap_header(data, order, *PCAP_VARIANTS[magic])
        return self._read_block(data)

    def _read_pcap_header(self, data: memoryview, order: str, ticks: int, record_header: int) -> bool:
        if len(data) < _PCAP_HEADER_BYTES:
            return False
        snap, link_type = struct.unpack_from(order + "II", data, 16)
        self._order, self._pcap_record_header = order, record_header
        # The field's upper bits describe a frame check sequence.
        self._interfaces = np.array([(link_type & 0xFFFF, snap, ticks, 0)], INTERFACE)
        self._at += _PCAP_HEADER_BYTES
        return True

    def _read_block(self, data: memoryview) -> bool:
        (kind,) = struct.unpack_from(self._order + "I", data)
        if kind == SECTION_BLOCK:
            self._order = ">" if data[8] == 0x1A else "<"
            self._pcap_record_header, self._interfaces = None, np.zeros(0, INTERFACE)
        elif kind != INTERFACE_BLOCK:
            raise CaptureError("not a pcap or pcapng header")
        (size,) = struct.unpack_from(self._order + "I", data, 4)
        if not 20 <= size <= MAX_RECORD_BYTES or size % 4:
            raise CaptureError(_OVERSIZED if size > MAX_RECORD_BYTES else _MALFORMED)
        if len(data) < size:
            return False
        if kind == INTERFACE_BLOCK:
            self._add_interface(data[8 : size - 4])
        self._at += size
        return True

    def _add_interface(self, body: memoryview) -> None:
        if len(self._interfaces) == MAX_INTERFACES:
            raise CaptureError(f"a section has more interfaces than the limit of {MAX_INTERFACES}")
        link_type, snap = struct.unpack_from(self._order + "H2xI", body)
        ticks, offset, at = 10**6, 0, 8
        while at + 4 <= len(body):
            code, length = struct.unpack_from(self._order + "HH", body, at)
            value = body[at + 4 : at + 4 + length]
            if code == 0:
                break
            if code == _RESOLUTION_OPTION and len(value) == 1:
                ticks = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
            elif code == _OFFSET_OPTION and len(value) == 8:
                (offset,) = struct.unpack(self._order + "q", value)
            at += 4 + (length + 3) // 4 * 4
        if ticks > 2**62 or abs(offset) > 2**40:
            raise CaptureError("an interface has an impossible time resolution or offset")
        interface = np.array([(link_type, snap or MAX_RECORD_BYTES, ticks, offset)], INTERFACE)
        self._interfaces = np.concatenate([self._interfaces, interface])
