"""Keys for names and for every domain above them, from running sums over a whole column's bytes."""

from typing import NamedTuple

import numpy as np

from redshank_core.facts import SEPARATOR

# Added to the key of a host on which only some URL is listed.
URL_HOST = np.uint64(1)
# Odd, so that it has an inverse.
_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 2**64)
_DOT = ord(".")


class Suffixes(NamedTuple):
    """For "a.example.com" these are itself, "example.com" and "com", in that order."""

    keys: np.ndarray
    # Each one's place in the column, and the number of its name, as a field may hold several.
    row: np.ndarray
    name: np.ndarray
    is_whole: np.ndarray
    # All names, each with a separator after it.
    text: bytes


def suffixes_of(fields: np.ndarray) -> Suffixes:
    """`fields` are bytes: a name, or several with separators between them."""
    text = SEPARATOR.join([*fields.tolist(), b""])
    data = np.frombuffer(text, np.uint8)
    (marks,) = np.nonzero((data == _DOT) | (data == SEPARATOR[0]))
    is_end = data[marks] != _DOT
    starts, name = np.append(0, marks + 1)[:-1], np.cumsum(is_end) - is_end
    # Each byte is weighed by a power for its place in the text, and the inverse moves a stretch to the start.
    sums = np.append(np.uint64(0), np.cumsum(data * _powers(_BASE, len(data))))
    keys = (
        (sums[marks[is_end]][name] - sums[starts]) * _powers(_INVERSE, len(data))[starts] * np.uint64(_BASE)
    )
    row = np.cumsum(np.strings.str_len(fields) + 1).searchsorted(starts, "right")
    return Suffixes(keys, row, name, np.roll(is_end, 1), text)


def name_keys(names: np.ndarray) -> np.ndarray:
    """For a column with one name in each field."""
    suffixes = suffixes_of(names)
    return suffixes.keys[suffixes.is_whole]


def _powers(base: int, size: int) -> np.ndarray:
    return np.cumprod(np.full(size, base, np.uint64))
