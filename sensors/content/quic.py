"""QUIC: picks a client's Initial packets for `initials` to decrypt, and reads Google QUIC's clear hello."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.facts import NameSource
from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled, outlined
from sensors.address_layout import conversation_key
from sensors.byte_layout import be32, byte, find, le16, le32, signed, text, word
from sensors.content.client_hello import note_server_name
from sensors.content.initial_keys import SALTS, VERSION_2
from sensors.content.layout import Reading, Role

# Decrypting is Python's work, so these bound what a flood can cost.
INITIALS_PER_CONVERSATION, INITIALS_PER_SECOND = 8, 2000
_VERSIONS = np.array(list(SALTS), np.int64)
_LONG_HEADER, _FIXED_BIT, _LONGEST_ID, _SHORTEST_PACKET = 0x80, 0x40, 20, 21
# Google's first header: it has a version and a connection id, and is no reset.
_GOOGLE_MASK, _GOOGLE_FLAGS = 0x8B, 0x09
_GOOGLE_VERSIONS, _GOOGLE_HELLO, _NAME_TAG = word(b"Q000") >> 16, text(b"CHLO"), word(b"SNI\0")
_GOOGLE_HELLO_WITHIN = 64


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """By a header with a known version. A short header is a single bit, which any text has too."""
    known = end - at >= _SHORTEST_PACKET and (_has_version(data, at) or _is_google(data, at))
    return Protocol.QUIC.value if known else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    own = reading.own
    own["muted"] = True
    if end - at < _SHORTEST_PACKET:
        return end
    if own["role"] == Role.SERVER or not _has_version(data, at):
        own["finished"] = True
        if _is_google(data, at):
            _read_google_hello(data, at, end, reading.facts)
    elif byte(data, at) >> 4 & 3 == (be32(data, at + 1) == VERSION_2):
        own["role"], reading.other["role"] = Role.CLIENT, Role.SERVER
        _queue_initial(at, end, reading)
    return end


@compiled
def _queue_initial(at: int, end: int, reading: Reading) -> None:
    hellos, packet, queued = reading.hellos, reading.packet, reading.own["state"]
    if hellos["second"] != packet["time"] // SECOND:
        hellos["second"], hellos["spent"] = packet["time"] // SECOND, 0
    if hellos["spent"] < INITIALS_PER_SECOND:
        entry = hellos["initials"][hellos["initial_count"]]
        entry[0], entry[1], entry[2] = signed(conversation_key(packet)[0]), queued[0], packet["facts"] - 1
        entry[3], entry[4] = at, end
        hellos["initial_count"] += 1
        hellos["spent"] += 1
        queued[0] += 1
        reading.own["finished"] = queued[0] == INITIALS_PER_CONVERSATION


@outlined
def _has_version(data: np.ndarray, at: int) -> bool:
    if byte(data, at) < _LONG_HEADER | _FIXED_BIT or byte(data, at + 5) > _LONGEST_ID:
        return False
    known = False
    for version in _VERSIONS:
        known |= be32(data, at + 1) == version
    return known


@outlined
def _is_google(data: np.ndarray, at: int) -> bool:
    """Its versions are Q0 and two digits."""
    is_long = byte(data, at) >= _LONG_HEADER | _FIXED_BIT
    if not is_long and byte(data, at) & _GOOGLE_MASK != _GOOGLE_FLAGS:
        return False
    version = be32(data, at + (1 if is_long else 9))
    return version >> 16 == _GOOGLE_VERSIONS and version & 0xF0F0 == 0x3030


@compiled
def _read_google_hello(data: np.ndarray, at: int, end: int, facts: Row) -> None:
    """A count, then each tag with the end of its value, then the values."""
    at = find(data, at, min(end - 4, at + _GOOGLE_HELLO_WITHIN), _GOOGLE_HELLO)
    if at < 0:
        return
    start = values = at + 4 + 8 * le16(data, at)
    for tag in range(at + 4, values if values < end else 0, 8):
        after = values + le32(data, tag + 4)
        if be32(data, tag) == _NAME_TAG and after <= end:
            note_server_name(data, start, after, signed(NameSource.QUIC.value), facts)
            return
        start = after
