"""The port that an FTP control connection announces for its next data connection."""

import numpy as np

from redshank_core.jit import compiled
from sensors.byte_layout import be32, byte, word

_AS_TWO_BYTES = (word(b"PORT"), word(b"227 "))
_AS_ONE_NUMBER = (word(b"EPRT"), word(b"229 "))
_ZERO, _NEWLINE = ord("0"), ord("\n")
_LONGEST_LINE = 120


@compiled
def announced_port(data: np.ndarray, at: int, end: int) -> int:
    """0 if the line announces none. In all four forms the port is the last thing on the line."""
    start = be32(data, at)
    if start not in _AS_TWO_BYTES and start not in _AS_ONE_NUMBER:
        return 0
    previous = last = 0
    in_number = False
    for index in range(at + 4, min(end, at + _LONGEST_LINE)):
        if byte(data, index) == _NEWLINE:
            return (previous << 8 | last if start in _AS_TWO_BYTES else last) & 0xFFFF
        digit = byte(data, index) - _ZERO
        if 0 <= digit <= 9:
            previous, last = (previous, last * 10 + digit) if in_number else (last, digit)
        in_number = 0 <= digit <= 9
    return 0
