"""DNP3 over TCP and UDP: each link frame, and the head of each application fragment."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, byte, le16
from sensors.content import operations as op
from sensors.content.layout import Reading

_PORT, _START, _HEADER_BYTES, _BLOCK_BYTES = 20000, 0x0564, 10, 16
# Offsets in a frame.
_LENGTH, _LINK_CONTROL, _DESTINATION, _TRANSPORT, _FUNCTION, _GROUP, _QUALIFIER = 2, 3, 4, 10, 12, 13, 15
_MASTER_ASKS, _FIRST_SEGMENT = 0xC0, 0x40
_CONFIRM, _READ, _RESPONSES = 0, 1, (129, 130, 131)
# In a response's second byte of indications: unknown function, unknown object, bad parameter.
_REFUSED = 0x07
_DEVICE_ATTRIBUTES = 0
_OPERATIONS = op.table(
    {
        op.READ: (_READ, 23, 24, 28),
        op.WRITE: (2, *range(7, 13), *range(19, 23)),
        op.CONTROL: (*range(3, 7), *range(13, 19)),
        op.PROGRAM: (25, 27, 31),
    }
)
_QUALIFIERS = op.table(
    {1: (*range(10), 0x17, 0x18, 0x19, 0x27, 0x28, 0x29, 0x37, 0x38, 0x39, 0x4B, 0x5B, 0x6B)}
)


def _crc_table() -> np.ndarray:
    values = np.arange(256)
    for _ in range(8):
        values = values >> 1 ^ (values & 1) * 0xA6BC
    return values


_CRC = _crc_table()


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + _HEADER_BYTES > end or be16(data, at) != _START:
        return 0
    return Protocol.DNP3.value if op.uses_port(reading, _PORT) or _is_intact(data, at, at + 8) else 0


@outlined
def _is_intact(data: np.ndarray, at: int, end: int) -> bool:
    """Its checksum follows at `end`."""
    crc = 0
    for index in range(at, end):
        crc = crc >> 8 ^ _CRC[(crc ^ byte(data, index)) & 0xFF]
    return crc ^ 0xFFFF == le16(data, end)


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + _HEADER_BYTES > end:
        return op.INCOMPLETE
    carried = byte(data, at + _LENGTH) - 5
    if be16(data, at) != _START or carried < 0 or not _is_intact(data, at, at + 8):
        return op.UNFRAMED
    return _HEADER_BYTES + carried + 2 * ((carried + _BLOCK_BYTES - 1) // _BLOCK_BYTES)


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    if byte(data, at + _LINK_CONTROL) & _MASTER_ASKS == _MASTER_ASKS:
        op.note_unit(reading, le16(data, at + _DESTINATION))
    if size == _HEADER_BYTES:
        return op.NOTHING
    block_end = min(end - 2, at + _HEADER_BYTES + _BLOCK_BYTES)
    if not _is_intact(data, at + _HEADER_BYTES, block_end):
        return op.MALFORMED
    if not byte(data, at + _TRANSPORT) & _FIRST_SEGMENT:
        return op.NOTHING
    if at + _FUNCTION >= block_end:
        return op.MALFORMED
    function = byte(data, at + _FUNCTION)
    if function in _RESPONSES:
        return op.answer(reading, at + _GROUP + 1 < block_end and byte(data, at + _GROUP + 1) & _REFUSED != 0)
    if function == _CONFIRM:
        return op.NOTHING
    op.note_request(reading, function)
    if at + _GROUP == block_end:
        return _OPERATIONS[function]
    if at + _QUALIFIER >= block_end or not _QUALIFIERS[byte(data, at + _QUALIFIER)]:
        op.note(reading, _OPERATIONS[function])
        return op.MALFORMED
    return (
        op.IDENTIFY
        if function == _READ and byte(data, at + _GROUP) == _DEVICE_ATTRIBUTES
        else _OPERATIONS[function]
    )


read = op.reader(_size, _operation)
