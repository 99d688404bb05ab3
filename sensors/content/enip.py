"""EtherNet/IP's explicit messages: CIP requests, also routed or bundled, and PCCC inside them."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import byte, le16, le32
from sensors.content import operations as op
from sensors.content.layout import Reading

_PORT, _HEADER_BYTES, _STATUS, _OPTIONS, _ITEMS = 44818, 24, 8, 20, 32
_LIST_IDENTITY, _REGISTER, _SEND_REQUEST, _SEND_CONNECTED = 0x63, 0x65, 0x6F, 0x70
_LISTS = (0x04, _LIST_IDENTITY, 0x64)
_COMMANDS = (*_LISTS, _REGISTER, 0x66, _SEND_REQUEST, _SEND_CONNECTED)
_CONNECTED_DATA, _UNCONNECTED_DATA = 0xB1, 0xB2
_RESPONSE, _MULTIPLE, _UNCONNECTED_SEND, _FIRST_OF_CLASS = 0x80, 0x0A, 0x52, 0x4B
# Success, and "there is more".
_SERVED = (0, 6)
_IDENTITY, _CONNECTION_MANAGER, _PCCC, _SYMBOL, _FIRMWARE = 1, 6, 0x67, 0x6B, 0xA1
_CLASS, _WIDE_CLASS, _NAME = 0x20, 0x21, 0x91
# From `_FIRST_OF_CLASS` on, these are the services of a controller's tags.
_SERVICES = op.table(
    {
        op.READ: (0x01, 0x03, 0x0E, 0x4C, 0x52, 0x55),
        op.WRITE: (0x02, 0x04, 0x10, 0x4D, 0x4E, 0x53),
        op.CONTROL: (0x05, 0x06, 0x07),
    }
)
_PCCC_DIAGNOSTICS, _PCCC_COMMAND = 0x06, 0x0F
_PCCC_FUNCTIONS = op.table(
    {
        op.READ: (0x01, 0x68, 0xA1, 0xA2),
        op.WRITE: (0x00, 0x26, 0x67, 0xA9, 0xAA, 0xAB),
        op.CONTROL: (0x3A, 0x80),
        op.PROGRAM: (0x50, 0x53),
    }
)


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    size = _size(data, at, end, reading)
    if size <= 0 or le16(data, at) not in _COMMANDS:
        return 0
    exact = at + size == end and le16(data, at) >= _LIST_IDENTITY and le32(data, at + _STATUS) == 0
    return Protocol.ENIP.value if exact or op.uses_port(reading, _PORT) else 0


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + _HEADER_BYTES > end:
        return op.INCOMPLETE
    if byte(data, at + 1) > 1 or le32(data, at + _OPTIONS):
        return op.UNFRAMED
    return _HEADER_BYTES + le16(data, at + 2)


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    command = le16(data, at)
    if le32(data, at + _STATUS):
        return op.REFUSAL if op.is_server(reading) else op.MALFORMED
    if command in _LISTS and size == _HEADER_BYTES:
        op.note_request(reading, command << 8)
        return op.IDENTIFY if command == _LIST_IDENTITY else op.NOTHING
    if command != _SEND_REQUEST and command != _SEND_CONNECTED:
        return op.NOTHING
    # An item with an address comes before the one with the message.
    item = at + _ITEMS
    item += 4 + (le16(data, item + 2) if item + 4 <= end else 0)
    if item + 4 > end or le16(data, item) not in (_CONNECTED_DATA, _UNCONNECTED_DATA):
        return op.MALFORMED
    item_end = item + 4 + le16(data, item + 2)
    if item_end > at + size:
        return op.MALFORMED
    return _message(
        data, item + (6 if le16(data, item) == _CONNECTED_DATA else 4), min(end, item_end), reading
    )


@compiled
def _message(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + 3 <= end and byte(data, at) & _RESPONSE:
        return op.answer(reading, byte(data, at + 2) not in _SERVED)
    body = _body(data, at, end)
    if (
        body + 4 <= end
        and byte(data, at) == _UNCONNECTED_SEND
        and _class(data, at, body) == _CONNECTION_MANAGER
    ):
        at, size = body + 4, le16(data, body + 2)
        route = at + size + (size & 1)
        if route + 4 <= end:
            op.note_unit(reading, le16(data, route + 2))
        body = _body(data, at, end)
    if body + 2 > end or byte(data, at) != _MULTIPLE:
        return _request(data, at, end, reading)
    for entry in range(body + 2, min(end - 1, body + 2 + 2 * le16(data, body)), 2):
        operation = _request(data, body + le16(data, entry), end, reading)
        # The rest of a long bundle lies beyond what is read.
        op.note(reading, op.NOTHING if operation == op.MALFORMED else operation)
    return op.NOTHING


@compiled
def _body(data: np.ndarray, at: int, end: int) -> int:
    """Behind a request's service and path. Past `end` if they do not fit."""
    return at + 2 + (2 * byte(data, at + 1) if at + 2 <= end else 0)


@outlined
def _class(data: np.ndarray, at: int, body: int) -> int:
    segment = byte(data, at + 2) if body > at + 2 else 0
    if segment == _WIDE_CLASS and body >= at + 6:
        return le16(data, at + 4)
    return byte(data, at + 3) if segment == _CLASS else _SYMBOL if segment == _NAME else 0


@outlined
def _request(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    body = _body(data, at, end)
    if body > end:
        return op.MALFORMED
    service, target = byte(data, at), _class(data, at, body)
    op.note_request(reading, service)
    if service < _FIRST_OF_CLASS or target == _SYMBOL:
        return op.IDENTIFY if target == _IDENTITY and _SERVICES[service] == op.READ else _SERVICES[service]
    command = body + byte(data, body) if target == _PCCC and body < end else end
    if command + 5 <= end:
        if byte(data, command) == _PCCC_COMMAND:
            return _PCCC_FUNCTIONS[byte(data, command + 4)]
        return op.IDENTIFY if byte(data, command) == _PCCC_DIAGNOSTICS else op.NOTHING
    return op.PROGRAM if target == _FIRMWARE else op.NOTHING


read = op.reader(_size, _operation)
