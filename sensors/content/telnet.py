"""Telnet's logins. The server's prompts say what the client's next line is, and how a login went.

It reads byte by byte, so keystrokes and whole lines are alike. Of what is typed it keeps only digests.
"""

from enum import IntEnum

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.hashing import mix
from redshank_core.jit import Row, compiled, outlined
from sensors.byte_layout import be16, byte, signed
from sensors.content.layout import Reading
from sensors.content.logins import note_login
from sensors.content.text import lower
from sensors.packet_layout import Mark

# Of either side: what it is in the middle of, and its line's last eight visible bytes.
_MODE, _LINE_END = 0, 1
# Of the side that types. The digests are of its line so far, by length, so that a key can be taken back.
_AWAITED, _USER, _LENGTH, _AFTER_RETURN, _ANSWER_BYTES, _DIGESTS = 2, 3, 4, 5, 6, 8
_UNDONE = 7


class _Mode(IntEnum):
    TEXT = 0
    COMMAND = 1
    OPTION = 2
    SUBNEGOTIATION = 3
    ESCAPE = 4


class _Awaited(IntEnum):
    PROMPT = 0
    USER = 1
    PASSWORD_PROMPT = 2
    PASSWORD = 3
    VERDICT = 4


def _endings(*words: bytes) -> np.ndarray:
    """Each as its bytes in one integer, and the mask of those."""
    return np.array([(int.from_bytes(each), 256 ** len(each) - 1 & 2**63 - 1) for each in words])


_USER_PROMPTS = _endings(b"login:", b"sername:", b"user:", b"account:", b"inname:")
_PASSWORD_PROMPTS = _endings(b"assword:", b"passwd:", b"asscode:")
_SHELL_PROMPTS = _endings(b"#", b"$", b">", b"%", b"]")
_REFUSALS = _endings(b"ncorrect", b"nfailed", b"nfailure", b"ninvalid", b"sdenied", b"badpass")
# A refusal comes at once. Later, such words are the message of the day.
_REFUSED_WITHIN = 64
_IAC, _WILL, _SUBNEGOTIATION, _LAST_OPTION = 255, 251, 250, 49
_BACKSPACE, _LF, _CR, _ESCAPE, _SPACE, _DELETE, _BRACKET, _AT_SIGN = b"\b\n\r\x1b \x7f[@"
_PORTS = (23, 2323)
_PROMPT_BYTES, _NEGOTIATED_WITHIN = 16, 256


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    line = 0
    for index in range(max(at, end - _PROMPT_BYTES), end):
        line = _extended(line, byte(data, index))
    # A backdoor asks for a password alone, and must not pass for an administrator's login.
    asks = _ends_in(line, _USER_PROMPTS) or (
        reading.packet["sport"] in _PORTS and _ends_in(line, _PASSWORD_PROMPTS)
    )
    negotiates = reading.own["position"] < _NEGOTIATED_WITHIN and _negotiates(data, at, end)
    return Protocol.TELNET.value if asks or negotiates else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    state, has_text = reading.own["state"], False
    for index in range(at, end):
        value = byte(data, index)
        if _is_text(state, value):
            has_text = True
            _type(reading, value)
            _answer(reading, value)
    if has_text:
        _read_prompt(reading)
    return end


@compiled
def _negotiates(data: np.ndarray, at: int, end: int) -> bool:
    if at + 3 > end or not _IAC << 8 | _WILL <= be16(data, at) < 0xFFFF or byte(data, at + 2) > _LAST_OPTION:
        return False
    return at + 3 == end or byte(data, at + 3) in (_IAC, _CR)


@compiled
def _is_text(state: Row, value: int) -> bool:
    """Passes over telnet's commands and a terminal's escape sequences."""
    mode = state[_MODE]
    if value == _IAC:
        state[_MODE] = _Mode.COMMAND.value
    elif mode == _Mode.COMMAND and value >= _SUBNEGOTIATION:
        state[_MODE] = _Mode.OPTION.value if value >= _WILL else _Mode.SUBNEGOTIATION.value
    elif mode == _Mode.TEXT:
        state[_MODE] = _Mode.ESCAPE.value * (value == _ESCAPE)
        return value != _ESCAPE
    elif mode != _Mode.SUBNEGOTIATION and (mode != _Mode.ESCAPE or (value >= _AT_SIGN and value != _BRACKET)):
        state[_MODE] = _Mode.TEXT.value
    return False


@compiled
def _type(reading: Reading, value: int) -> None:
    """The byte as a keystroke. Where the server's side is not captured, a name and a password come first."""
    state, unheard = reading.own["state"], reading.other["position"] == 0
    awaited, length = state[_AWAITED], state[_LENGTH]
    after_return, state[_AFTER_RETURN] = state[_AFTER_RETURN], value == _CR
    if awaited == _Awaited.PROMPT and unheard and reading.packet["dport"] in _PORTS:
        awaited = _Awaited.USER.value
    if awaited not in (_Awaited.USER.value, _Awaited.PASSWORD.value) or (after_return and value == _LF):
        return
    typed = state[_DIGESTS + (length & _UNDONE)] if length else 0
    if value in (_BACKSPACE, _DELETE):
        state[_LENGTH] = max(length - 1, 0)
    elif value >= _SPACE:
        state[_LENGTH], state[_DIGESTS + (length + 1 & _UNDONE)] = length + 1, signed(mix(typed, value))
    elif value in (_CR, _LF) and awaited == _Awaited.PASSWORD:
        note_login(reading, np.uint64(state[_USER]), np.uint64(typed))
        state[_AWAITED], state[_LENGTH], state[_ANSWER_BYTES] = _Awaited.VERDICT.value, 0, 0
    elif value in (_CR, _LF) and length:
        state[_USER], state[_LENGTH] = typed, 0
        state[_AWAITED] = _Awaited.PASSWORD.value if unheard else _Awaited.PASSWORD_PROMPT.value


@compiled
def _answer(reading: Reading, value: int) -> None:
    """The byte as the server's."""
    state, client = reading.own["state"], reading.other["state"]
    state[_LINE_END] = _extended(state[_LINE_END], value)
    if _awaits_verdict(reading) and client[_ANSWER_BYTES] < _REFUSED_WITHIN:
        client[_ANSWER_BYTES] += 1
        if _ends_in(state[_LINE_END], _REFUSALS):
            reading.facts["refused_logins"] += 1
            client[_AWAITED] = _Awaited.PROMPT.value


@compiled
def _read_prompt(reading: Reading) -> None:
    """A prompt is the last thing in its segment, as the server then waits."""
    line, client, facts = reading.own["state"][_LINE_END], reading.other["state"], reading.facts
    asks_user = _ends_in(line, _USER_PROMPTS)
    if asks_user or _ends_in(line, _PASSWORD_PROMPTS):
        facts["refused_logins"] += _awaits_verdict(reading)
        client[_AWAITED] = _Awaited.USER.value if asks_user else _Awaited.PASSWORD.value
        client[_LENGTH] = client[_ANSWER_BYTES] = 0
        reading.packet["marks"] |= Mark.FROM_SERVER.value
    elif _ends_in(line, _SHELL_PROMPTS):
        has_no_password = client[_AWAITED] == _Awaited.PASSWORD_PROMPT
        if has_no_password:
            note_login(reading, np.uint64(client[_USER]), np.uint64(0))
        if has_no_password or _awaits_verdict(reading):
            facts["accepted_logins"] += 1
            # What `su` or `enable` asks for later is no login to this service.
            reading.own["finished"] = reading.other["finished"] = True


@compiled
def _awaits_verdict(reading: Reading) -> bool:
    """Where the client's side is not captured, whatever follows the password's prompt is the verdict."""
    awaited = reading.other["state"][_AWAITED]
    return awaited == _Awaited.VERDICT or (awaited == _Awaited.PASSWORD and reading.other["position"] == 0)


@compiled
def _extended(line: int, value: int) -> int:
    if value == _LF:
        return 0
    return (line & 2**55 - 1) << 8 | lower(value) if value > _SPACE else line


@outlined
def _ends_in(line: int, endings: np.ndarray) -> bool:
    found = False
    for index in range(len(endings)):
        found |= line & endings[index, 1] == endings[index, 0]
    return found
