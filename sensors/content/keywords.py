"""Tables of words, for text protocols: which one some bytes begin with, whatever their letter case."""

from collections.abc import Iterable, Mapping

import numpy as np

from redshank_core.jit import outlined
from sensors.byte_layout import byte, signed
from sensors.content.text import lower

_VALUE, _SIZE, _LETTERS = range(3)
_ANY = ord("?")


def keywords(words: Mapping[int, Iterable[bytes]]) -> np.ndarray:
    """Words by what they stand for. `?` is any byte, and the first word that fits wins."""
    rows = [[value, len(word), *word.lower()] for value, each in words.items() for word in each]
    width = max(map(len, rows))
    return np.array([row + [0] * (width - len(row)) for row in rows], np.int16)


@outlined
def look_up(data: np.ndarray, at: int, end: int, table: np.ndarray) -> int:
    """What the word at `at` stands for, or 0."""
    first = lower(byte(data, at)) if at < end else -1
    for row in range(len(table)):
        if table[row, _LETTERS] != first and table[row, _LETTERS] != _ANY:
            continue
        size, matched = signed(table[row, _SIZE]), 0
        while matched < min(size, end - at):
            wanted = table[row, _LETTERS + matched]
            if wanted != _ANY and wanted != lower(byte(data, at + matched)):
                break
            matched += 1
        if matched == size:
            return signed(table[row, _VALUE])
    return 0


def byte_set(members: str) -> np.ndarray:
    """A table that tells, for each byte, whether it is one of these."""
    return np.isin(np.arange(256), list(members.encode("latin-1")))


@outlined
def span(data: np.ndarray, at: int, end: int, members: np.ndarray) -> int:
    """The offset of the first byte that is not in a `byte_set`."""
    while at < end and members[byte(data, at)]:
        at += 1
    return at
