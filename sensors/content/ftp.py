"""FTP's control connection: its logins, and how they went."""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be32, byte, find, has, text, word
from sensors.content.layout import Reading
from sensors.content.logins import note_login
from sensors.content.text import digest, has_folded
from sensors.packet_layout import Mark

# The client's last user name as a digest, and whether the server owes a verdict on a password.
_USER_DIGEST, _OWES_VERDICT = 0, 1
_USER, _PASS, _GREETING, _LINE_FEED = text(b"user "), text(b"pass"), text(b"220"), text(b"\n")
_ASKS_PASSWORD = word(b"331 ")
_ACCEPTS, _REFUSES = (word(b"230 "), word(b"230-")), (word(b"530 "), word(b"530-"))
_ARGUMENT, _LONGEST_LINE, _PORT, _CR = len(b"USER "), 512, 21, ord("\r")


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """Mail servers greet in the same way, and POP3 and IRC have USER too. Only FTP has both."""
    packet, other = reading.packet, reading.other
    if has_folded(data, at, end, _USER):
        is_ftp = packet["dport"] == _PORT or has(other["tail"], 0, other["tail_size"], _GREETING)
    elif has(data, at, end, _GREETING):
        is_ftp = packet["sport"] == _PORT
    else:
        is_ftp = at + 4 < end and be32(data, at) == _ASKS_PASSWORD and byte(data, end - 2) == _CR
    return Protocol.FTP.value if is_ftp else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    while True:
        after = find(data, at, end, _LINE_FEED)
        if after < 0:
            return at if end - at < _LONGEST_LINE else end
        if after - at > 4:
            _read_line(data, at, after - 1 - (byte(data, after - 2) == _CR), reading)
        at = after


@compiled
def _read_line(data: np.ndarray, at: int, end: int, reading: Reading) -> None:
    state, code = reading.own["state"], be32(data, at)
    if has_folded(data, at, end, _USER):
        state[_USER_DIGEST] = np.int64(digest(np.uint64(0), data, at + _ARGUMENT, end))
        reading.packet["marks"] |= Mark.FROM_CLIENT.value
    elif has_folded(data, at, end, _PASS):
        note_login(reading, np.uint64(state[_USER_DIGEST]), digest(np.uint64(0), data, at + _ARGUMENT, end))
        reading.other["state"][_OWES_VERDICT] = True
    elif code == _ASKS_PASSWORD:
        state[_OWES_VERDICT] = True
    elif state[_OWES_VERDICT] and (code in _ACCEPTS or code in _REFUSES):
        reading.facts["accepted_logins"] += code in _ACCEPTS
        reading.facts["refused_logins"] += code in _REFUSES
        state[_OWES_VERDICT] = False
