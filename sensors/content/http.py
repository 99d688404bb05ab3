"""HTTP/1 and RTSP: where messages begin and end, and their first lines.

It is read line by line, and bodies are skipped. Exploits are seldom well formed and small servers take them
all the same, so spaces in a target, bare line feeds, odd methods and a missing version only set a trait.
"""

import string

import numpy as np

from redshank_core.fact_codes import Body, Protocol, RequestTrait
from redshank_core.jit import Row, compiled, outlined
from sensors.byte_layout import be16, be64, byte
from sensors.content import bodies
from sensors.content.http_headers import read_header
from sensors.content.http_logins import read_fields
from sensors.content.http_state import (
    ANSWERING,
    ASKED,
    IN_LONG_LINE,
    LENGTH,
    PHASE,
    SEEN,
    STATUS,
    UNKNOWN_LENGTH,
    WAITING,
    Asked,
    Phase,
    Seen,
)
from sensors.content.keywords import byte_set, keywords, look_up, span
from sensors.content.layout import Place, Reading
from sensors.content.pieces import renew
from sensors.content.recall import is_new
from sensors.content.text import HEX_DIGITS, digest
from sensors.packet_layout import Mark

# The rest of a longer line is passed over.
_LONGEST_LINE = 4096
_LONGEST_METHOD, _PATH_BYTES, _FORM_BYTES, _MOST_WAITING = 20, 256, 1024, 14
# So many bytes without a line's end are enough to say whether a message begins.
_TELLING_BYTES = 64

_GET, _HEAD, _POST, _PUT, _CONNECT, _OTHER = range(1, 7)
_METHODS = keywords({
    _GET: (b"GET ", b"DESCRIBE "),
    _HEAD: (b"HEAD ",),
    _POST: (b"POST ",),
    _PUT: (b"PUT ", b"PATCH ", b"DELETE "),
    _CONNECT: (b"CONNECT ",),
    _OTHER: (b"OPTIONS ", b"PROPFIND ", b"SUBSCRIBE ", b"NOTIFY ", b"SEARCH ", b"SETUP ", b"PLAY "),
})  # fmt: skip
_VERSIONS = keywords({Protocol.HTTP: (b"HTTP/1.?", b"HTTP/0.9"), Protocol.RTSP: (b"RTSP/1.?", b"RTSP/2.0")})
_TARGETS = keywords({Protocol.HTTP: (b"/", b"http://"), Protocol.RTSP: (b"rtsp://",)})
_VERSION_BYTES = len(b"HTTP/1.1")
_METHOD, _DIGITS, _BLANKS = byte_set(string.ascii_letters + "-_"), byte_set(string.digits), byte_set(" \t")
_LINE_ENDS, _PATH, _TARGET = byte_set("\r\n"), ~byte_set(" ?"), ~byte_set(" ")
_CR, _LF, _SPACE, _ZERO, _INTERLEAVED = b"\r\n 0$"
_ONES, _LINE_FEEDS, _HIGH_BITS = (np.uint64(0x0101010101010101 * each) for each in (1, _LF, 0x80))
_FIELDED = Body.TEXT | Body.JSON | Body.XML
_PACKED, _OPAQUE = Body.MEDIA | Body.ARCHIVE, Body.BINARY | Body.ARCHIVE


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    at = span(data, at, min(end, at + _TELLING_BYTES), _LINE_ENDS)
    if _status_of(data, at, end):
        return look_up(data, at, end, _VERSIONS)
    space = span(data, at, min(end, at + _LONGEST_METHOD), _METHOD)
    if space - at < 3 or space >= end or not _BLANKS[byte(data, space)]:
        return 0
    stop = _line_end(data, at, end)
    version = _version_of(data, space, stop - (byte(data, stop - 1) == _CR))
    if version or not look_up(data, at, end, _METHODS):
        return version
    is_long = stop - at >= 4 * _TELLING_BYTES and stop == end
    return look_up(data, space + 1, end, _TARGETS) or Protocol.HTTP.value * is_long


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    state, other = reading.own["state"], reading.other["state"]
    if reading.own["gap"] and reading.own["position"]:
        state[PHASE], state[IN_LONG_LINE] = Phase.ADRIFT.value, 0
        other[WAITING] = min(other[WAITING], 1)
    if state[PHASE] == Phase.ADRIFT:
        if not recognise(data, at, end, reading):
            return end
        state[PHASE] = Phase.START.value
    while at < end:
        before, phase = at, state[PHASE]
        if phase == Phase.ADRIFT:
            return end
        if phase == Phase.BODY:
            at = _read_body(data, at, end, reading)
        elif phase == Phase.START and byte(data, at) == _INTERLEAVED and not state[IN_LONG_LINE]:
            # RTSP's media, between its messages.
            reading.own["muted"] = reading.conversation["protocol"] == Protocol.RTSP
            state[PHASE] = Phase.START.value if reading.own["muted"] else Phase.ADRIFT.value
            at += 4 + be16(data, at + 2) if at + 4 <= end else 0
        else:
            at = _read_line(data, at, end, reading)
        if at == before and phase == state[PHASE]:
            break
    return at


@compiled
def _read_line(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    state, stop = reading.own["state"], _line_end(data, at, end)
    is_whole = stop < end and byte(data, stop) == _LF
    is_long = not is_whole and stop - at == _LONGEST_LINE
    if state[IN_LONG_LINE]:
        state[IN_LONG_LINE] = not is_whole
        return stop + is_whole
    last = stop - (stop > at and byte(data, stop - 1) == _CR)
    if state[PHASE] == Phase.START and last > at and not _begin(data, at, end, reading):
        if is_whole or stop - at >= _TELLING_BYTES:
            state[PHASE] = Phase.ADRIFT.value
            _note(reading, RequestTrait.MALFORMED.value * (reading.own["place"] == Place.REQUEST))
        return at
    if not is_whole and not is_long:
        return at
    if state[PHASE] == Phase.HEADERS and last > at:
        read_header(data, at, last, reading)
    elif state[PHASE] == Phase.HEADERS:
        _end_headers(reading)
    elif state[PHASE] == Phase.TRAILERS:
        state[PHASE] = Phase.TRAILERS.value if last > at else Phase.START.value
    elif last == at:
        return stop + 1
    elif state[PHASE] == Phase.CHUNK_SIZE:
        _read_chunk_size(data, at, last, state)
    else:
        state[PHASE], state[SEEN], state[LENGTH] = Phase.HEADERS.value, 0, UNKNOWN_LENGTH
        state[ANSWERING] = _count_response(reading)
        if not state[STATUS]:
            _read_request_line(data, at, last, reading)
            _note(reading, RequestTrait.MALFORMED.value * (last == stop))
    state[IN_LONG_LINE] = is_long
    _note(reading, RequestTrait.OVERSIZED.value * (is_long and not state[STATUS]))
    return stop + is_whole


@compiled
def _begin(data: np.ndarray, at: int, end: int, reading: Reading) -> bool:
    """Does a message begin here? Patterns are told at once, as its first line may never end."""
    if not recognise(data, at, end, reading):
        return False
    own, status = reading.own, _status_of(data, at, end)
    # Only RTSP has both in one direction. A client that says otherwise would hide its request from patterns.
    if status and own["place"] == Place.REQUEST and reading.conversation["protocol"] == Protocol.HTTP:
        return False
    own["state"][STATUS], own["muted"], own["heard"] = status, False, True
    own["place"] = Place.RESPONSE.value if status else Place.REQUEST.value
    renew(own, reading.packet["time"])
    renew(reading.other, reading.packet["time"])
    return True


@outlined
def _read_request_line(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    state, facts, method = reading.own["state"], reading.facts, look_up(data, at, end, _METHODS)
    facts["gets"] += method in (_GET, _HEAD)
    facts["posts"] += method == _POST
    facts["puts"] += method == _PUT
    facts["other_methods"] += method in (0, _CONNECT, _OTHER)
    asked = Asked.HEAD.value * (method == _HEAD) + Asked.CONNECT.value * (method == _CONNECT)
    state[ASKED] = (state[ASKED] & 16**_MOST_WAITING - 1) << 4 | asked
    state[WAITING] = min(state[WAITING] + 1, _MOST_WAITING)

    start = span(data, span(data, at, end, _METHOD), end, _BLANKS)
    query = span(data, start, end, _PATH)
    stop = span(data, query, end, _TARGET)
    facts["new_paths"] += is_new(reading, digest(np.uint64(0), data, start, min(query, start + _PATH_BYTES)))
    if query < stop:
        read_fields(data, query, stop, reading)
    version = _version_of(data, stop, end)
    _note(reading, RequestTrait.MALFORMED.value * (not version or end - stop != _VERSION_BYTES + 1))
    if version:
        reading.conversation["protocol"] = version
    # RTSP's servers send requests too.
    if version == Protocol.HTTP:
        reading.packet["marks"] |= Mark.FROM_CLIENT.value


@outlined
def _end_headers(reading: Reading) -> None:
    state = reading.own["state"]
    seen, status, asked = state[SEEN], state[STATUS], state[ANSWERING]
    if not status:
        traits = RequestTrait.BARE_ADDRESS.value * (not seen & Seen.HOST_NAME)
        traits |= RequestTrait.NO_USER_AGENT.value * (not seen & Seen.USER_AGENT)
        # Many programs call themselves Mozilla, and few of them say which languages their user reads.
        traits |= RequestTrait.BROWSER.value * (seen & Seen.MOZILLA != 0 and seen & Seen.LANGUAGE != 0)
        _note(reading, traits)
    if status == 101 or (asked & Asked.CONNECT and status // 100 == 2):
        state[PHASE] = reading.other["state"][PHASE] = Phase.ADRIFT.value
        reading.own["place"] = reading.other["place"] = 0
    elif asked & Asked.HEAD or status // 100 == 1 or status in (204, 304):
        state[PHASE] = Phase.START.value
    elif seen & Seen.CHUNKED:
        state[PHASE] = Phase.CHUNK_SIZE.value
    else:
        ends_at_close = status != 0 and reading.conversation["protocol"] == Protocol.HTTP
        has_body = state[LENGTH] > 0 or (state[LENGTH] == UNKNOWN_LENGTH and ends_at_close)
        state[PHASE] = Phase.BODY.value if has_body else Phase.START.value


@compiled
def _count_response(reading: Reading) -> int:
    """Returns what its request asked."""
    status, client, facts = reading.own["state"][STATUS], reading.other["state"], reading.facts
    if status < 200:
        return 0
    facts["status_2xx"] += status // 100 == 2
    facts["status_3xx"] += status // 100 == 3
    facts["status_4xx"] += status // 100 == 4
    facts["status_5xx"] += status // 100 == 5
    facts["not_found"] += status == 404
    if not client[WAITING]:
        return 0
    client[WAITING] -= 1
    asked = client[ASKED] >> 4 * client[WAITING] & 15
    if status in (401, 403, 407):
        facts["refused_logins"] += asked & (Asked.LOGIN.value | Asked.FORM_LOGIN.value) != 0
    elif status < 400:
        # A form is often answered with 200 whatever its password.
        facts["accepted_logins"] += asked & Asked.LOGIN != 0
    return asked


@compiled
def _read_chunk_size(data: np.ndarray, at: int, end: int, state: Row) -> None:
    size, start = 0, at
    while at < min(end, start + 12) and HEX_DIGITS[byte(data, at)] >= 0:
        size, at = size * 16 + HEX_DIGITS[byte(data, at)], at + 1
    state[LENGTH] = size
    state[PHASE] = Phase.BODY.value if size else Phase.TRAILERS.value if at > start else Phase.ADRIFT.value


@outlined
def _read_body(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """A whole body or a chunk: its start is looked at, and the rest is skipped."""
    state = reading.own["state"]
    length, seen, is_response = state[LENGTH], state[SEEN], state[STATUS] != 0
    if not seen & Seen.BODY:
        stop = min(end, at + (_FORM_BYTES if length == UNKNOWN_LENGTH else min(length, _FORM_BYTES)))
        if stop - at < bodies.TYPED_BY and stop - at != length:
            return at
        body = bodies.type_of(data, at, stop)
        # How a body travels says nothing of what it is.
        told = 0 if seen & Seen.ENCODED and body & _OPAQUE else body
        is_media = seen & Seen.MEDIA != 0 and body & (Body.BINARY.value | Body.TEXT.value) != 0
        reading.own["muted"] = body & _PACKED != 0 or told == 0 or is_media
        if is_response:
            reading.facts["response_bodies"] |= told
        else:
            reading.facts["request_bodies"] |= told
            if body & _FIELDED:
                if stop - at < min(length, _FORM_BYTES):
                    return at
                read_fields(data, at, stop, reading)
        state[SEEN] |= Seen.BODY.value
    if length == UNKNOWN_LENGTH:
        state[PHASE] = Phase.ADRIFT.value
        return end
    state[PHASE] = Phase.CHUNK_SIZE.value if seen & Seen.CHUNKED else Phase.START.value
    return at + length


@outlined
def _line_end(data: np.ndarray, at: int, end: int) -> int:
    """The offset of the next line feed, or of where the search stopped."""
    end = min(end, at + _LONGEST_LINE)
    while at + 8 <= end:
        eight = np.uint64(be64(data, at)) ^ _LINE_FEEDS
        if (eight - _ONES) & ~eight & _HIGH_BITS:
            break
        at += 8
    while at < end and byte(data, at) != _LF:
        at += 1
    return at


@outlined
def _status_of(data: np.ndarray, at: int, end: int) -> int:
    """Of the response that begins here, or 0."""
    code = at + _VERSION_BYTES + 1
    if (
        code + 3 > end
        or not look_up(data, at, end, _VERSIONS)
        or span(data, code, code + 3, _DIGITS) < code + 3
    ):
        return 0
    return byte(data, code) * 100 + byte(data, code + 1) * 10 + byte(data, code + 2) - 111 * _ZERO


@compiled
def _version_of(data: np.ndarray, at: int, end: int) -> int:
    """The protocol that a request's line ends in, or 0."""
    return look_up(data, max(at, end - _VERSION_BYTES), end, _VERSIONS)


@compiled
def _note(reading: Reading, traits: int) -> None:
    reading.facts["request_traits"] |= traits
