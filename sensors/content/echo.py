"""ICMP and ICMPv6 echo: is a ping's data a filler, and does the reply repeat it?

A filler is a run of equal or rising bytes, or a short pattern over and over, often behind a timestamp. That
covers the pings of Linux, BSD, Windows, BusyBox, Cisco, fping and most monitors. A monitor that sends a
sentence is odd, but has nothing new after its first ping.
"""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from redshank_core.vocabulary import Proto
from sensors.byte_layout import byte, signed
from sensors.content.layout import Place, Reading
from sensors.content.recall import is_new
from sensors.content.text import digest, lower

_REQUEST, _REPLY, _REQUEST6, _REPLY6 = 8, 0, 128, 129
# A timestamp takes up to 16 bytes, and some tools put an id or a counter behind it.
_STAMP, _STRAY_BYTES = 16, 8
_LONGEST_PERIOD, _PERIOD_PROOF = 64, 8
# Some servers cut their replies short, so only this much is compared with the request.
_COMPARED = 32
# A stream's state: summaries of the last requests, their count, the last pattern, the last odd bytes.
_RING, _SENT, _PATTERN, _LAST_BYTES, _BYTES_KEPT = 8, 8, 9, 10, 48
_SIZE, _ODD, _DIGEST_AT = 0xFFFF, 0x10000, 17
_SHORTEST_WORD, _LOWER_A, _LOWER_Z = 4, ord("a"), ord("z")
_TAB, _RETURN, _SPACE, _DELETE = ord("\t"), ord("\r"), ord(" "), 0x7F


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    kinds = (_REQUEST, _REPLY) if reading.packet["proto"] == Proto.ICMP else (_REQUEST6, _REPLY6)
    return Protocol.ECHO.value if reading.packet["icmp_type"] in kinds else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    reading.own["place"] = Place.ECHO
    facts, state = reading.facts, reading.own["state"]
    summary = _digest(data, at, min(end, at + _COMPARED)) << _DIGEST_AT | end - at
    if reading.packet["icmp_type"] in (_REQUEST, _REQUEST6):
        _judge(data, at, end, reading)
        state[state[_SENT] % _RING] = summary | _ODD * facts["odd_echoes"]
        state[_SENT] += 1
        return end
    asker = reading.other["state"]
    for slot in range(min(asker[_SENT], _RING)):
        request = asker[slot]
        if request >> _DIGEST_AT == summary >> _DIGEST_AT and end - at <= request & _SIZE:
            facts["odd_echoes"] = request & _ODD != 0
            return end
    _judge(data, at, end, reading)
    # A filler that fits no request only shows that the request was missed.
    facts["altered_echoes"] = facts["odd_echoes"] * (asker[_SENT] > 0)
    return end


@compiled
def _digest(data: np.ndarray, at: int, end: int) -> int:
    return signed(digest(np.uint64(1), data, at, end) >> np.uint64(32))


@outlined
def _judge(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    facts, state = reading.facts, reading.own["state"]
    front, text_end = min(end, at + _STAMP), _text_end(data, at, min(end, at + _STAMP))
    is_word = text_end < front and _is_padded_word(data, at, text_end, front)
    start = at if text_end == front or is_word else at + _STAMP
    if start >= end:
        return
    period = _period(data, start, end)
    irregular = _irregular(data, start, end, period)
    if period and irregular > 1 and irregular == _irregular(data, start, start + period, 0):
        # A pattern is a filler as long as it stays the same. `ping -p` can carry a file.
        before, state[_PATTERN] = state[_PATTERN], _digest(data, start, start + period) | 1
        if is_new(reading, np.uint64(state[_PATTERN])) and before not in (0, state[_PATTERN]):
            facts["odd_echoes"], facts["new_echo_bytes"] = 1, period
        return
    strays = 1 if is_word else min(_STRAY_BYTES, (end - at) // 8) if start == at else _STRAY_BYTES
    if irregular > strays:
        changed = min(_changed(state, data, start, end), irregular + 1)
        facts["odd_echoes"] = 1
        facts["new_echo_bytes"] = changed * is_new(reading, digest(np.uint64(0), data, start, end))


@compiled
def _text_end(data: np.ndarray, at: int, end: int) -> int:
    while at < end and (_SPACE <= byte(data, at) < _DELETE or _TAB <= byte(data, at) <= _RETURN):
        at += 1
    return at


@compiled
def _is_padded_word(data: np.ndarray, at: int, text_end: int, end: int) -> bool:
    """A command in a field of fixed size. Four bytes of a clock are seldom all letters."""
    fits = text_end - at >= _SHORTEST_WORD
    for index in range(at, min(at + _SHORTEST_WORD, text_end)):
        fits &= _LOWER_A <= lower(byte(data, index)) <= _LOWER_Z
    for index in range(text_end, end):
        fits &= byte(data, index) == 0
    return fits


@compiled
def _period(data: np.ndarray, start: int, end: int) -> int:
    """The shortest distance at which the last bytes repeat, or 0."""
    for period in range(1, min(_LONGEST_PERIOD, end - start - _PERIOD_PROOF) + 1):
        at = end - _PERIOD_PROOF
        while at < end and byte(data, at) == byte(data, at - period):
            at += 1
        if at == end:
            return period
    return 0


@outlined
def _irregular(data: np.ndarray, start: int, end: int, period: int) -> int:
    """How many bytes follow neither from the one before nor from the period."""
    count = 0
    for at in range(start + 1, end):
        value = byte(data, at)
        if (value - byte(data, at - 1)) & 0xFF > 1:
            count += period == 0 or at - period < start or value != byte(data, at - period)
    return count


@compiled
def _changed(state: np.ndarray, data: np.ndarray, start: int, end: int) -> int:
    """How many bytes differ from the last odd data's. Those behind the kept ones are taken to."""
    kept, count = min(end - start, _BYTES_KEPT), 0
    for index in range(kept):
        slot, shift = _LAST_BYTES + index // 8, index % 8 * 8
        difference = (state[slot] >> shift ^ byte(data, start + index)) & 0xFF
        state[slot] ^= difference << shift
        count += difference != 0
    # A counter in front of a long, steady text changes a few bytes only.
    return count if 0 < count <= _STRAY_BYTES // 2 else count + end - start - kept
