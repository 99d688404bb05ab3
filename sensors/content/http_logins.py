"""Logins in HTTP and RTSP: in the Authorization header, and in the fields of a query, form, JSON or XML."""

import string

import numpy as np

from redshank_core.fact_codes import RequestTrait
from redshank_core.hashing import mix
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import byte
from sensors.content.http_state import ASKED, Asked
from sensors.content.keywords import byte_set, keywords, look_up, span
from sensors.content.layout import Reading
from sensors.content.logins import note_login
from sensors.content.text import digest, lower

_BASIC, _HASHED = 1, 2
# Only the third message of NTLM carries a proof.
_SCHEMES = keywords({_BASIC: (b"Basic ",), _HASHED: (b"Digest ", b"NTLM TlRMTVNTUAAD")})
_SCHEME_BYTES = len(b"Basic ")
_BASE64 = np.full(256, -1, np.int64)
_BASE64[list((string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/").encode())] = range(64)
_EMPTY, _UNKNOWN = np.uint64(0), np.uint64(1)

_NEITHER, _USER, _PASSWORD = range(3)
_NAME_ENDINGS = {
    _NEITHER: b"bypass compass",
    _USER: b"user username usr uname userid login loginuse log mail account",
    _PASSWORD: b"password passwd pass pwd psw pswd passcode loginpas",
}
# Each as its kind, its letters in one integer, and the mask of those.
_FIELDS = np.array(
    [
        (kind, int.from_bytes(name), 256 ** len(name) - 1 & 2**63 - 1)
        for kind, names in _NAME_ENDINGS.items()
        for name in names.split()
    ]
)
_LETTERS, _ASSIGNS, _BLANKS = byte_set(string.ascii_letters), byte_set("=:>"), byte_set(" ")
_VALUE = ~byte_set('&" <\r\n')
_ENDS_NAME = byte_set("&?,;/<{")
_COLON, _PERCENT, _QUOTE = b':%"'


@outlined
def read_authorization(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    scheme = look_up(data, at, end, _SCHEMES)
    if scheme == _BASIC:
        user, password = _basic_pair(data, at + _SCHEME_BYTES, end)
    elif scheme == _HASHED:
        user, password = _fields(data, at, end)[1], _UNKNOWN
        reading.facts["request_traits"] |= RequestTrait.HASHED_LOGIN.value
    else:
        return
    note_login(reading, user, password)
    reading.own["state"][ASKED] |= Asked.LOGIN.value


@outlined
def read_fields(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    found, user, password = _fields(data, at, end)
    if found & _PASSWORD:
        note_login(reading, user, password)
        reading.facts["request_traits"] |= RequestTrait.FORM_LOGIN.value
        reading.own["state"][ASKED] |= Asked.FORM_LOGIN.value


@compiled
def _basic_pair(data: np.ndarray, at: int, end: int) -> tuple[np.uint64, np.uint64]:
    user = password = _EMPTY
    held = bits = colons = 0
    while at < end and _BASE64[byte(data, at)] >= 0:
        held, bits, at = (held << 6 | _BASE64[byte(data, at)]) & 0xFFFF, bits + 6, at + 1
        if bits >= 8:
            bits -= 8
            value = held >> bits & 0xFF
            if colons:
                password = mix(password, value)
            elif value == _COLON:
                colons = 1
            else:
                user = mix(user, value)
    return user, password


@outlined
def _fields(data: np.ndarray, at: int, end: int) -> tuple[int, np.uint64, np.uint64]:
    """Which of a user and a password are there, and the digests of the first of each."""
    user = password = _EMPTY
    found = name = 0
    while at < end:
        value = byte(data, at)
        at += 1
        if _LETTERS[value]:
            name = (name & 2**55 - 1) << 8 | lower(value)
        elif value == _PERCENT:
            at += 2
        elif _ENDS_NAME[value]:
            name = 0
        elif _ASSIGNS[value]:
            kind, name = _kind_of(name) & ~found, 0
            if kind:
                start = span(data, at, end, _BLANKS)
                start += start < end and byte(data, start) == _QUOTE
                at, found = span(data, start, end, _VALUE), found | kind
                told = digest(_EMPTY, data, start, at)
                user, password = (told, password) if kind == _USER else (user, told)
    return found, user, password


@compiled
def _kind_of(name: int) -> int:
    for row in range(len(_FIELDS)):
        if name & _FIELDS[row, 2] == _FIELDS[row, 1]:
            return _FIELDS[row, 0]
    return _NEITHER
