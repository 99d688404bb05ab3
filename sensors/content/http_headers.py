"""One header line of HTTP or RTSP."""

import string
from enum import IntEnum

import numpy as np

from redshank_core.fact_codes import IdentitySource, RequestTrait
from redshank_core.facts import IDENTITY_BYTES, NameSource
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import byte, find, text
from sensors.content.http_logins import read_authorization
from sensors.content.http_state import LENGTH, SEEN, STATUS, Seen
from sensors.content.keywords import byte_set, keywords, look_up, span
from sensors.content.layout import Reading
from sensors.content.text import put_text


class _Header(IntEnum):
    HOST = 1
    USER_AGENT = 2
    AUTHORIZATION = 3
    LANGUAGE = 4
    LENGTH = 5
    TRANSFER_ENCODING = 6
    CONTENT_ENCODING = 7
    CONTENT_TYPE = 8


# A header that only has to be there stands for its trait, negated.
_OF_BOTH: dict[int, tuple[bytes, ...]] = {
    _Header.LENGTH: (b"Content-Length:",),
    _Header.TRANSFER_ENCODING: (b"Transfer-Encoding:",),
    _Header.CONTENT_ENCODING: (b"Content-Encoding:",),
}
_OF_REQUESTS = keywords(
    _OF_BOTH
    | {
        _Header.HOST: (b"Host:",),
        _Header.USER_AGENT: (b"User-Agent:",),
        _Header.AUTHORIZATION: (b"Authorization:", b"Proxy-Authorization:"),
        _Header.LANGUAGE: (b"Accept-Language:",),
        -RequestTrait.REFERRED: (b"Referer:",),
        -RequestTrait.COOKIE: (b"Cookie:",),
        -RequestTrait.RANGE: (b"Range:",),
        -RequestTrait.UPGRADE: (b"Upgrade:",),
    }
)
_OF_RESPONSES = keywords(
    _OF_BOTH | {_Header.CONTENT_TYPE: (b"Content-Type:",), -RequestTrait.COOKIE_SET: (b"Set-Cookie:",)}
)
_MEDIA_TYPES = keywords({Seen.MEDIA: (b"image/", b"video/", b"audio/", b"font/", b"multipart/x-mixed")})
_TRANSFER_ENCODINGS = keywords({Seen.CHUNKED: (b"chunked", b"gzip, chunked")})
_CONTENT_ENCODINGS = keywords({Seen.ENCODED: (b"gzip", b"x-gzip", b"deflate", b"br", b"zstd")})
_MOZILLA, _COMMAND_LINE = 1, 2
_CLIENTS = keywords({
    _MOZILLA: (b"Mozilla/",),
    _COMMAND_LINE: (
        b"curl", b"Wget", b"BusyBox", b"uclient-fetch", b"fetch ", b"lwp-", b"libwww-perl", b"python-urllib",
        b"python-requests", b"HTTPie", b"aria2", b"Axel", b"CertUtil",
    ),
})  # fmt: skip
_POWERSHELL = text(b"PowerShell/")

_ALPHANUMERIC = string.ascii_letters + string.digits
_NAME, _ADDRESS = byte_set(_ALPHANUMERIC + "-._"), byte_set(string.digits + ".")
_PRODUCT, _DIGITS = byte_set(_ALPHANUMERIC + "-._+/"), byte_set(string.digits)
_BLANKS, _AFTER_PRODUCT = byte_set(" \t"), byte_set(" \t,")
_COLON, _DOT, _ZERO = b":.0"
_LONGEST_NAME, _MOST_DIGITS = 253, 15


@outlined
def read_header(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    state, facts = reading.own["state"], reading.facts
    header = look_up(data, at, end, _OF_RESPONSES if state[STATUS] else _OF_REQUESTS)
    if header <= 0:
        facts["request_traits"] |= -header
        return
    at = span(data, span(data, at, end, _NAME) + 1, end, _BLANKS)
    if header == _Header.HOST:
        _read_host(data, at, end, reading)
    elif header == _Header.USER_AGENT:
        _read_user_agent(data, at, end, reading)
    elif header == _Header.AUTHORIZATION:
        facts["request_traits"] |= RequestTrait.AUTHORISED.value
        read_authorization(data, at, end, reading)
    elif header == _Header.LANGUAGE:
        state[SEEN] |= Seen.LANGUAGE.value
    elif header == _Header.LENGTH:
        state[LENGTH] = 0
        for index in range(at, span(data, at, min(end, at + _MOST_DIGITS), _DIGITS)):
            state[LENGTH] = state[LENGTH] * 10 + byte(data, index) - _ZERO
    elif header == _Header.CONTENT_TYPE:
        state[SEEN] |= look_up(data, at, end, _MEDIA_TYPES)
    else:
        is_transfer = header == _Header.TRANSFER_ENCODING
        state[SEEN] |= look_up(data, at, end, _TRANSFER_ENCODINGS if is_transfer else _CONTENT_ENCODINGS)


@compiled
def _read_host(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    """Only a name and a port are believed, so that a payload in this header never leaves as a name."""
    stop = rest = span(data, at, end, _NAME)
    if stop < end and byte(data, stop) == _COLON:
        rest = span(data, stop + 1, end, _DIGITS)
    if span(data, rest, end, _BLANKS) < end or span(data, at, stop, _ADDRESS) == stop:
        return
    if stop - at <= _LONGEST_NAME:
        reading.own["state"][SEEN] |= Seen.HOST_NAME.value
        if reading.facts["name_source"] < NameSource.HTTP:
            reading.facts["name_source"] = NameSource.HTTP
            put_text(reading.facts["names"], 0, data, at, stop - (byte(data, stop - 1) == _DOT), True)


@compiled
def _read_user_agent(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    state, facts = reading.own["state"], reading.facts
    state[SEEN] |= Seen.USER_AGENT.value
    client = look_up(data, at, end, _CLIENTS)
    if client == _COMMAND_LINE or (client == _MOZILLA and find(data, at, end, _POWERSHELL) >= 0):
        facts["request_traits"] |= RequestTrait.COMMAND_LINE_CLIENT.value
    elif client == _MOZILLA:
        state[SEEN] |= Seen.MOZILLA.value
    stop = span(data, at, end, _PRODUCT)
    is_product = 0 < stop - at <= IDENTITY_BYTES and (stop == end or _AFTER_PRODUCT[byte(data, stop)])
    if is_product and _NAME[byte(data, at)] and not facts["identity_source"]:
        facts["identity_source"] = IdentitySource.USER_AGENT
        put_text(facts["identity"], 0, data, at, stop, False)
