"""CoAP over UDP, and over TCP as RFC 8323 frames it."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from redshank_core.vocabulary import Proto, Service
from sensors.byte_layout import be16, be32, byte, has, text
from sensors.content import operations as op
from sensors.content.layout import Reading
from sensors.content.text import digest

_PORT, _VERSION, _LONGEST_TOKEN = 5683, 1, 8
_METHODS = op.table({op.READ: (1, 5), op.WRITE: (2, 3, 4, 6, 7)})
_REQUEST, _SUCCESS, _CLIENT_ERROR, _SERVER_ERROR, _SIGNAL, _CAPABILITIES = 0, 2, 4, 5, 7, 0xE1
_URI_PATH, _PAYLOAD = 11, 0xFF
_WELL_KNOWN = text(b".well-known")
# By a length's first four bits: how many more bytes it has, and what is added to them.
_MORE_BYTES = op.table({1: (13,), 2: (14,), 4: (15,)}, 16)
_BASES = np.array([*range(14), 269, 65_805])


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """Its header says little, so away from the port a conversation must open with a path in plain text."""
    size, on_port = _size(data, at, end, reading), op.uses_port(reading, _PORT)
    if size <= 0 or at + size > end:
        return 0
    code, options = _header(data, at, reading)
    if reading.packet["proto"] == Proto.TCP:
        fits = on_port and code == _CAPABILITIES
    elif on_port:
        fits = _METHODS[code] != 0 or code >> 5 in (_SUCCESS, _CLIENT_ERROR)
    else:
        fits = reading.packet["service"] == Service.COAP and reading.conversation["packets"] == 1
    return Protocol.COAP.value if fits and _path(data, options, at + size)[0] != op.MALFORMED else 0


@outlined
def _length(data: np.ndarray, at: int, end: int, short: int) -> int:
    """One that begins with the four bits `short` and goes on at `at`."""
    more = _MORE_BYTES[short]
    if more == 0 or at + more > end:
        return _BASES[short]
    return _BASES[short] + (byte(data, at) if more == 1 else be16(data, at) if more == 2 else be32(data, at))


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at == end or byte(data, at) & 0xF > _LONGEST_TOKEN:
        return op.UNFRAMED
    short, token = byte(data, at) >> 4, byte(data, at) & 0xF
    if reading.packet["proto"] != Proto.TCP:
        return end - at if short >> 2 == _VERSION and at + 4 + token <= end else op.UNFRAMED
    header = 2 + _MORE_BYTES[short]
    return header + token + _length(data, at + 1, end, short) if at + header <= end else op.INCOMPLETE


@compiled
def _header(data: np.ndarray, at: int, reading: Reading) -> tuple[int, int]:
    """The message's code, and where its options begin."""
    token = byte(data, at) & 0xF
    if reading.packet["proto"] != Proto.TCP:
        return byte(data, at + 1), at + 4 + token
    at += 1 + _MORE_BYTES[byte(data, at) >> 4]
    return byte(data, at), at + 1 + token


@outlined
def _path(data: np.ndarray, at: int, end: int) -> tuple[int, np.uint64]:
    """Whether the options are malformed or ask for the list of resources, and a digest of the path."""
    found, path, number = op.NOTHING, np.uint64(0), 0
    while at < end and byte(data, at) != _PAYLOAD:
        delta, short = byte(data, at) >> 4, byte(data, at) & 0xF
        number += _length(data, at + 1, end, delta)
        start = at + 1 + _MORE_BYTES[delta]
        at = start + _MORE_BYTES[short] + _length(data, start, end, short)
        if delta == 0xF or at > end:
            return op.MALFORMED, path
        if number == _URI_PATH:
            path = digest(path, data, start, at)
            found = op.IDENTIFY if has(data, start, at, _WELL_KNOWN) else found
    return op.MALFORMED if at + 1 == end else found, path


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    code, options = _header(data, at, reading)
    if code == 0 or code >> 5 == _SIGNAL:
        return op.NOTHING
    if code >> 5 in (_SUCCESS, _CLIENT_ERROR, _SERVER_ERROR):
        return op.answer(reading, code >> 5 == _CLIENT_ERROR)
    found, path = _path(data, options, end)
    if code >> 5 != _REQUEST or (found == op.MALFORMED and at + size == end):
        return op.MALFORMED
    op.note_request(reading, code)
    op.note_path(reading, path)
    return op.IDENTIFY if found == op.IDENTIFY and _METHODS[code] == op.READ else _METHODS[code]


read = op.reader(_size, _operation)
