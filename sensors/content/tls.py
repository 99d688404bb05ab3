"""TLS: the records that carry a ClientHello. Nothing else of a connection is read."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.facts import NameSource
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, byte, copy_bytes, signed
from sensors.content.client_hello import read_hello
from sensors.content.layout import HELLO_BYTES, PAGE_BYTES, Reading

_HEADER_BYTES, _LONGEST_RECORD = 5, 2**14 + 2048
_CHANGE_CIPHER_SPEC, _HANDSHAKE, _APPLICATION_DATA, _HEARTBEAT = 20, 22, 23, 24
_SSL_3, _TLS_1_3 = 0x0300, 0x0304


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """By any record, as a capture may begin midway. If the next one's header is here, it must fit too."""
    if at + _HEADER_BYTES > end or not _is_header(data, at, _APPLICATION_DATA):
        return 0
    at += _HEADER_BYTES + be16(data, at + 3)
    return Protocol.TLS.value if at + _HEADER_BYTES > end or _is_header(data, at, _HEARTBEAT) else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """A part of a hello is read too: the rest may have been cut off, or may never come."""
    message, size, record = reading.hellos["message"], 0, at
    while record + _HEADER_BYTES <= end and byte(data, record) == _HANDSHAKE:
        length = be16(data, record + 3)
        record += _HEADER_BYTES
        part = min(length, end - record, HELLO_BYTES - size)
        copy_bytes(message, size, data, record, part)
        size, record = size + part, record + length
    row = signed(reading.packet["facts"]) - 1
    is_over = read_hello(message[:size], signed(NameSource.TLS.value), reading.facts, row, reading.hellos)
    is_over = is_over or record + _HEADER_BYTES <= end or end - at > PAGE_BYTES
    reading.own["finished"], reading.own["muted"] = is_over, True
    return end if is_over else at


@compiled
def _is_header(data: np.ndarray, at: int, last_type: int) -> bool:
    return (
        _CHANGE_CIPHER_SPEC <= byte(data, at) <= last_type
        and _SSL_3 <= be16(data, at + 1) <= _TLS_1_3
        and 0 < be16(data, at + 3) <= _LONGEST_RECORD
    )
