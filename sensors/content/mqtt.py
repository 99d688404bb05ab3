"""MQTT 3 and 5. A client's publication is a write, and one that the broker delivers is a read."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, byte, has, text
from sensors.content import operations as op
from sensors.content.layout import Reading
from sensors.content.logins import note_login
from sensors.content.text import digest

_PORT = 1883
_NAME, _OLD_NAME, _SYSTEM_TOPICS = text(b"\0\4MQTT"), text(b"\0\6MQIsdp"), text(b"$SYS/")
_CONNECT, _CONNACK, _PUBLISH, _SUBSCRIBE, _SUBACK, _PING, _PONG = 1, 2, 3, 8, 9, 12, 13
# Each type has fixed flags, but for a publication's. MQTT 3.1 may also mark a subscription as repeated.
_FIRST_BYTES = op.table(
    {
        1: (
            *range(0x10, 0x100, 0x10),
            *range(0x31, 0x36),
            *range(0x38, 0x3E),
            0x62,
            0x6A,
            0x82,
            0x8A,
            0xA2,
            0xAA,
        )
    }
)
_HAS_USER, _HAS_PASSWORD, _HAS_WILL, _RESERVED = 0x80, 0x40, 0x04, 0x01
# Bad name or password, and not authorised: in MQTT 3, then in MQTT 5.
_LOGIN_REFUSALS, _FAILURE = (4, 5, 0x86, 0x87), 0x80
_ANY_LEVELS, _ANY_LEVEL, _SLASH, _SPACE = b"#+/ "
_VERSION, _ANONYMOUS = op.OWN_STATE, op.OWN_STATE + 1


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """Only a CONNECT says what it is. A session that is under way needs the port."""
    size = _size(data, at, end, reading)
    if size <= 0:
        return 0
    kind, body = byte(data, at) >> 4, _number(data, at + 1, end)[1]
    if kind == _CONNECT:
        fits = has(data, body, end, _NAME) or has(data, body, end, _OLD_NAME)
    elif not op.uses_port(reading, _PORT):
        fits = False
    elif kind == _PUBLISH:
        fits = body + 4 <= end and 0 < be16(data, body) < min(size, 256) and _has_topic(data, body, end)
    else:
        fits = at + size == end and kind in (_CONNACK, _SUBSCRIBE, _PING, _PONG)
    return Protocol.MQTT.value if fits else 0


@outlined
def _number(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """An integer of one to four bytes, or -1, and where it ends."""
    value = 0
    for place in range(min(4, end - at)):
        value |= (byte(data, at + place) & 0x7F) << 7 * place
        if byte(data, at + place) < 0x80:
            return value, at + place + 1
    return -1, end + 1


@compiled
def _size(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if at == end or not _FIRST_BYTES[byte(data, at)]:
        return op.UNFRAMED
    length, body = _number(data, at + 1, end)
    return body - at + length if length >= 0 else op.INCOMPLETE if end - at < 5 else op.UNFRAMED


@compiled
def _past_string(data: np.ndarray, at: int, end: int) -> int:
    """Past `end` if it does not fit."""
    return at + 2 + (be16(data, at) if at + 2 <= end else 0)


@compiled
def _past_properties(data: np.ndarray, at: int, end: int, version: int) -> int:
    if version != 5:
        return at
    length, at = _number(data, at, end)
    return at + max(length, 0)


@outlined
def _has_topic(data: np.ndarray, at: int, end: int) -> bool:
    """What there is of it has no wildcard and no control character."""
    for index in range(at + 2, min(end, _past_string(data, at, end))):
        if byte(data, index) < _SPACE or byte(data, index) in (_ANY_LEVELS, _ANY_LEVEL):
            return False
    return True


@compiled
def _operation(data: np.ndarray, at: int, end: int, size: int, reading: Reading) -> int:
    kind, body = byte(data, at) >> 4, _number(data, at + 1, end)[1]
    if kind == _PUBLISH:
        if _past_string(data, body, end) > at + size or not _has_topic(data, body, end):
            return op.MALFORMED
        return op.READ if op.is_server(reading) else op.WRITE
    if kind == _CONNECT:
        return _connect(data, body, end, at + size, reading)
    if kind == _SUBSCRIBE:
        return _subscribe(data, body, end, at + size, reading)
    if kind == _CONNACK and body + 2 <= end:
        code = byte(data, body + 1)
        if code in _LOGIN_REFUSALS:
            reading.facts["refused_logins"] += 1
        elif code == 0 and not reading.other["state"][_ANONYMOUS]:
            reading.facts["accepted_logins"] += 1
        return op.answer(reading, code != 0)
    if kind == _SUBACK and body + 3 <= end:
        return op.answer(reading, byte(data, end - 1) >= _FAILURE)
    # All that is left begins with a packet's id, or is as good as empty.
    is_sound = body == end if kind in (_PING, _PONG) else kind > _PONG or body + 2 <= end
    return op.NOTHING if is_sound else op.MALFORMED


@compiled
def _connect(data: np.ndarray, at: int, end: int, last: int, reading: Reading) -> int:
    """The message goes on to `last`, as a token may be longer than what is read."""
    is_named, at = has(data, at, end, _NAME) or has(data, at, end, _OLD_NAME), _past_string(data, at, end)
    if not is_named or at + 4 > end or byte(data, at + 1) & _RESERVED:
        return op.MALFORMED
    op.note_request(reading, op.NOTHING + _CONNECT)
    # Bridges set the version's top bit.
    version, flags, state = byte(data, at) & 0x7F, byte(data, at + 1), reading.own["state"]
    state[_VERSION], state[_ANONYMOUS] = version, not flags & (_HAS_USER | _HAS_PASSWORD)
    user = _past_string(data, _past_properties(data, at + 4, end, version), end)
    if flags & _HAS_WILL:
        user = _past_string(data, _past_string(data, _past_properties(data, user, end, version), end), end)
    password = _past_string(data, user, end) if flags & _HAS_USER else user
    done = _past_string(data, password, end) if flags & _HAS_PASSWORD else password
    if done > last:
        return op.MALFORMED
    if not state[_ANONYMOUS]:
        name = digest(np.uint64(0), data, user + 2, min(password, end))
        note_login(reading, name, digest(np.uint64(0), data, password + 2, min(done, end)))
    return op.NOTHING


@compiled
def _subscribe(data: np.ndarray, at: int, end: int, last: int, reading: Reading) -> int:
    """A wildcard among the broker's own topics identifies it."""
    op.note_request(reading, op.NOTHING + _SUBSCRIBE)
    # Without its CONNECT, MQTT 5 shows in what would be an empty filter.
    version = reading.own["state"][_VERSION] or (5 if at + 4 <= end and be16(data, at + 2) == 0 else 4)
    at = _past_properties(data, at + 2, end, version)
    while _past_string(data, at, end) < end:
        after = _past_string(data, at, end)
        if after > at + 2 and byte(data, after - 1) == _ANY_LEVELS:
            level = at + 2
            while byte(data, level) in (_ANY_LEVEL, _SLASH):
                level += 1
            if level == after - 1:
                op.note(reading, op.SUBSCRIBE_ALL)
            elif has(data, level, after, _SYSTEM_TOPICS):
                op.note(reading, op.IDENTIFY)
        at = after + 1
    return op.NOTHING if at == last or end < last else op.MALFORMED


read = op.reader(_size, _operation)
