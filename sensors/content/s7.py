"""Siemens S7 over ISO transport on TCP, and what S7comm-plus leaves in clear."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, be32, byte
from sensors.content import operations as op
from sensors.content.layout import Reading

_TPKT, _HEADERS_BYTES = 0x0300, 7
_CONNECT, _DISCONNECT, _DATA, _LAST_FRAGMENT, _CALLED_TSAP = 0xE0, 0x80, 0xF0, 0x80, 0xC2
_CLASSIC, _PLUS = 0x32, 0x72
_JOB, _ACK, _ACK_DATA, _USER_DATA = 1, 2, 3, 7
_READ_VARIABLE, _WRITE_VARIABLE, _ITEM_SERVED = 4, 5, 0xFF
# A transfer counts once, by the job that begins it. The controller itself sends a download's further jobs.
_JOBS = op.table({op.READ: (4,), op.WRITE: (5,), op.PROGRAM: (0x1A, 0x1D), op.CONTROL: (0x28, 0x29)})
_CONTROLLERS_JOBS = (0x1B, 0x1C)
# By function group and subfunction: the clock is set, and blocks are listed.
_USER_FUNCTIONS = op.table({op.WRITE: (0x72, 0x74), op.IDENTIFY: (0x31, 0x32)})
_USER_REQUEST, _READ_STATUS_LIST, _IDENTITY_LISTS = 4, 0x41, (0x11, 0x1C)
_PLUS_REQUEST, _PLUS_DIGEST_BYTES, _CPU_OBJECT = 0x31, 33, 0x34
_SET_VARIABLE, _SET_VARIABLES, _BEGIN_SEQUENCE, _PLUS_READS = 0x04F2, 0x0542, 0x0556, (0x04BB, 0x054C, 0x0586)
_IN_FRAGMENTS = op.OWN_STATE


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """RDP and MMS have the same transport, but neither its first byte nor a rack and slot to call."""
    size = _size(data, at, end, reading)
    if size < _HEADERS_BYTES + 4 or at + _HEADERS_BYTES + 4 > end:
        return 0
    if byte(data, at + 5) == _CONNECT:
        fits = 0x100 <= _called(data, at, min(end, at + size)) < 0x400
    else:
        start = be32(data, at + _HEADERS_BYTES)
        classic = start >> 24 == _CLASSIC and start >> 16 & 0xFF in (_JOB, _ACK, _ACK_DATA, _USER_DATA)
        plus = start >> 24 == _PLUS and 1 <= start >> 16 & 0xFF <= 3 and start & 0xFFFF < size
        fits = be16(data, at + 4) == 0x200 | _DATA and (classic or plus)
    return Protocol.S7.value if fits else 0


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at + 4 > end:
        return op.INCOMPLETE
    size = be16(data, at + 2)
    return size if be16(data, at) == _TPKT and size >= _HEADERS_BYTES else op.UNFRAMED


@outlined
def _called(data: np.ndarray, at: int, end: int) -> int:
    """A connection request's kind of connection, rack and slot, or -1."""
    at += 11
    while at + 4 <= end:
        if be16(data, at) == _CALLED_TSAP << 8 | 2:
            return be16(data, at + 2)
        at += 2 + byte(data, at + 1)
    return -1


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    kind, state = byte(data, at + 5), reading.own["state"]
    called = _called(data, at, end) if kind == _CONNECT else -1
    if called >= 0:
        op.note_unit(reading, called & 0xFF)
    if kind != _DATA:
        return op.REFUSAL if kind == _DISCONNECT and reading.own["position"] == 0 else op.NOTHING
    # Siemens' software sends empty fragments between its messages.
    is_whole, continues = byte(data, at + 6) & _LAST_FRAGMENT != 0, state[_IN_FRAGMENTS]
    at, size = at + _HEADERS_BYTES, size - _HEADERS_BYTES
    state[_IN_FRAGMENTS] = not is_whole and (size > 0 or continues != 0)
    if continues or size == 0:
        return op.NOTHING
    if byte(data, at) == _PLUS:
        return _plus(data, at, end, reading)
    if byte(data, at) != _CLASSIC:
        return op.NOTHING
    return _classic(data, at, end, size if is_whole else 0, reading) if size >= 10 else op.MALFORMED


@compiled
def _classic(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    """`size` is 0 where more fragments follow."""
    kind, length = byte(data, at + 1), be16(data, at + 6)
    is_ack = kind in (_ACK, _ACK_DATA)
    start = at + (12 if is_ack else 10)
    if start + min(length, 12) > end or (size and start - at + length + be16(data, at + 8) > size):
        return op.MALFORMED
    function = byte(data, start) if length else 0
    if function in _CONTROLLERS_JOBS:
        return op.NOTHING
    if is_ack:
        has_item = function in (_READ_VARIABLE, _WRITE_VARIABLE) and start + length < end
        missed = has_item and byte(data, start + length) != _ITEM_SERVED
        if missed:
            op.note_miss(reading)
        return op.answer(reading, missed or byte(data, at + 10) != 0)
    if kind == _JOB and length:
        op.note_request(reading, function)
        if function == _READ_VARIABLE and start + 14 <= end:
            op.note_address(reading, be16(data, start + 8) << 32 | be32(data, start + 10))
        return _JOBS[function]
    if kind != _USER_DATA or length < 8:
        return op.MALFORMED
    if byte(data, start + 5) >> 4 != _USER_REQUEST:
        return op.answer(reading, length >= 12 and be16(data, start + 10) != 0)
    function = (byte(data, start + 5) & 0xF) << 4 | byte(data, start + 6) & 0xF
    op.note_request(reading, function << 8 | _USER_DATA)
    status_list = start + length + 5
    if function == _READ_STATUS_LIST and status_list < end and byte(data, status_list) in _IDENTITY_LISTS:
        return op.IDENTIFY
    return _USER_FUNCTIONS[function] or op.READ


@compiled
def _plus(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    at += 4 + (_PLUS_DIGEST_BYTES if at + 1 < end and byte(data, at + 1) == 3 else 0)
    if at + 18 > end or be32(data, at) >> 8 != _PLUS_REQUEST << 16:
        return op.NOTHING
    function, target = be16(data, at + 3), be32(data, at + 14)
    op.note_request(reading, function)
    # Sessions and subscriptions are set up by the same functions, on objects of their own.
    if function == _SET_VARIABLES and target == 0:
        return op.WRITE
    if function == _SET_VARIABLE and target == _CPU_OBJECT:
        return op.CONTROL
    return op.PROGRAM if function == _BEGIN_SEQUENCE else op.READ if function in _PLUS_READS else op.NOTHING


read = op.reader(_size, _operation)
