"""IEC 60870-5-104: the commands of a controlling station, and whether they were refused."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be32, byte, le16
from sensors.content import operations as op
from sensors.content.layout import Reading

_PORT, _START, _HEADER_BYTES = 2404, 0x68, 6
# Offsets in a frame.
_CONTROL, _TYPE, _COUNT, _CAUSE, _STATION, _ELEMENT = 2, 6, 7, 8, 10, 15
# Start, stop and test, each with its confirmation.
_UNNUMBERED = (0x07, 0x0B, 0x13, 0x23, 0x43, 0x83)
_REQUEST, _ACTIVATION, _DEACTIVATION, _FILE_TRANSFER, _NEGATIVE = 5, 6, 8, 13, 0x40
# From an unknown type to an unknown object address.
_UNKNOWN_TYPE, _UNKNOWN_OBJECT = 44, 47
_READ_COMMAND, _FILE_READY = 102, 120
_OPERATIONS = op.table(
    {
        op.READ: (100, 101, _READ_COMMAND),
        op.WRITE: (*range(48, 52), *range(61, 65), 103, *range(110, 114)),
        op.CONTROL: (45, 46, 47, 58, 59, 60, 105),
        op.PROGRAM: (_FILE_READY,),
    }
)
# Of the one element that a command carries.
_ELEMENT_BYTES = op.table(
    {1: (45, 46, 47, 100, 101, 105), 3: (48, 49), 4: (51,), 5: (50,), 7: (103,), 8: (58, 59, 60), 12: (63,)}
)


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    size = _size(data, at, end, reading)
    if size <= 0:
        return 0
    if size == _HEADER_BYTES:
        fits = _is_link_frame(data, at)
    else:
        known = at + size == end and size == _ELEMENT + _ELEMENT_BYTES[byte(data, at + _TYPE)] > _ELEMENT
        command = known and le16(data, at + _COUNT) == _ACTIVATION << 8 | 1
        fits = byte(data, at + _CONTROL) & 1 == 0 and (command or op.uses_port(reading, _PORT))
    return Protocol.IEC104.value if fits else 0


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + _HEADER_BYTES > end:
        return op.INCOMPLETE
    size = 2 + byte(data, at + 1)
    return size if byte(data, at) == _START and size >= _HEADER_BYTES else op.UNFRAMED


@compiled
def _is_link_frame(data: np.ndarray, at: int) -> bool:
    control = be32(data, at + _CONTROL)
    return control >> 16 == 0x0100 or (control >> 24 in _UNNUMBERED and control & 0xFFFFFF == 0)


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    if byte(data, at + _CONTROL) & 1:
        return op.NOTHING if size == _HEADER_BYTES and _is_link_frame(data, at) else op.MALFORMED
    if size < _STATION + 2:
        return op.MALFORMED
    kind, cause = byte(data, at + _TYPE), byte(data, at + _CAUSE) & 0x3F
    if byte(data, at + _CAUSE) & _NEGATIVE or _UNKNOWN_TYPE <= cause <= _UNKNOWN_OBJECT:
        if cause == _UNKNOWN_OBJECT:
            op.note_miss(reading)
        return op.answer(reading, True)
    sends_file = kind == _FILE_READY and cause == _FILE_TRANSFER and not op.is_server(reading)
    if not (
        cause in (_ACTIVATION, _DEACTIVATION) or (cause == _REQUEST and kind == _READ_COMMAND) or sends_file
    ):
        return op.NOTHING if kind and cause else op.MALFORMED
    op.note_request(reading, kind)
    op.note_unit(reading, le16(data, at + _STATION))
    if size >= _ELEMENT:
        op.note_address(reading, be32(data, at + _ELEMENT - 4))
    if _ELEMENT_BYTES[kind] and size != _ELEMENT + _ELEMENT_BYTES[kind]:
        op.note(reading, _OPERATIONS[kind])
        return op.MALFORMED
    return _OPERATIONS[kind]


read = op.reader(_size, _operation)
