"""Modbus/TCP, also over UDP, with the UMAS functions that Schneider's controllers are programmed by."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, be32, byte
from sensors.content import operations as op
from sensors.content.layout import Reading

_PORT = 502
# Offsets: transaction, protocol, length, unit, function, data.
_PROTOCOL, _LENGTH, _UNIT, _FUNCTION, _DATA = 2, 4, 6, 7, 8
# The standard ends at 254, and UMAS goes beyond it.
_LONGEST = 2048
_DIAGNOSTICS, _ENCAPSULATED, _UMAS, _EXCEPTION = 8, 43, 90, 0x80
_OPERATIONS = op.table(
    {
        op.READ: (1, 2, 3, 4, 7, _DIAGNOSTICS, 11, 12, 20, 24),
        op.WRITE: (5, 6, 15, 16, 21, 22, 23),
        op.PROGRAM: (125, 126),
        op.IDENTIFY: (17, _ENCAPSULATED),
    }
)
_UMAS_OPERATIONS = op.table(
    {
        op.READ: (0x04, 0x20, 0x22, 0x24),
        op.WRITE: (0x21, 0x23, 0x25),
        op.CONTROL: (0x40, 0x41),
        op.PROGRAM: (0x30, 0x33),
        op.IDENTIFY: (0x02, 0x03),
    }
)
# Diagnostics that restart the port, silence it, and clear its counters.
_DISRUPTIVE = (1, 4, 10)
# Exceptions that mean "later", and those for an address or a range that does not exist.
_BUSY, _NO_SUCH_ADDRESS = (5, 6), (2, 3)
# A function's message has a fixed size, or a count of the remaining bytes at this negated offset.
_REQUEST_SIZES = op.table(
    {8: (7, 11, 12, 17), 10: (24,), 12: range(1, 7), 14: (22,), -8: (20, 21), -12: (15, 16), -16: (23,)}
)
_RESPONSE_SIZES = op.table({9: (7,), 12: (5, 6, 11, 15, 16), 14: (22,), -8: (1, 2, 3, 4, 12, 17, 20, 21, 23)})


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """Other protocols begin with a length too, so away from the port the function's own size must fit."""
    size = _size(data, at, end, reading)
    if size <= 0:
        return 0
    if op.uses_port(reading, _PORT):
        return Protocol.MODBUS.value
    if at + size != end:
        return 0
    function = byte(data, at + _FUNCTION)
    fits = _fits(data, at, size, _REQUEST_SIZES[function]) or _fits(data, at, size, _RESPONSE_SIZES[function])
    asks_identity = function == _ENCAPSULATED and size == 11 and byte(data, at + _DATA) == 14
    return Protocol.MODBUS.value if fits or asks_identity else 0


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + _UNIT > end:
        return op.INCOMPLETE
    length = be16(data, at + _LENGTH)
    return _UNIT + length if be16(data, at + _PROTOCOL) == 0 and 2 <= length <= _LONGEST else op.UNFRAMED


@outlined
def _fits(data: np.ndarray, at: int, size: int, rule: int) -> bool:
    return size == rule or (0 < -rule < size and byte(data, at - rule) == size + rule - 1)


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    function = byte(data, at + _FUNCTION)
    rule = _REQUEST_SIZES[function]
    asks, answers = _fits(data, at, size, rule), _fits(data, at, size, _RESPONSE_SIZES[function])
    # A gateway may dial its master, so the size says more than who opened the connection.
    is_response = answers if asks != answers else op.is_server(reading)
    if function & _EXCEPTION and size == _DATA + 1:
        code = byte(data, at + _DATA)
        if code in _NO_SUCH_ADDRESS:
            op.note_miss(reading)
        return op.answer(reading, code not in _BUSY)
    if is_response:
        return op.answer(reading, False)
    op.note_request(reading, function)
    op.note_unit(reading, byte(data, at + _UNIT))
    operation = _OPERATIONS[function]
    if function == _DIAGNOSTICS and size >= _DATA + 2 and be16(data, at + _DATA) in _DISRUPTIVE:
        return op.CONTROL
    if function == _UMAS and size >= _DATA + 2:
        return _UMAS_OPERATIONS[byte(data, at + _DATA + 1)]
    if rule and not asks:
        # A lenient device carries it out all the same.
        op.note(reading, operation if size > abs(rule) else op.NOTHING)
        return op.MALFORMED
    if size >= _DATA + 4:
        op.note_address(reading, be32(data, at + _UNIT))
    return operation


read = op.reader(_size, _operation)
