"""Many sets of ranges, searched at once.

The ends of all ranges cut the values into stretches, and within one stretch every set says the same. A
value's `place` is the number of its stretch, which one binary search finds however many sets there are.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from detector.policy.rules import Hosts
from redshank_core.addresses import IPV4_PREFIX


class Addresses(NamedTuple):
    hi: np.ndarray
    lo: np.ndarray
    home: np.ndarray

    def take(self, rows: np.ndarray) -> "Addresses":
        return Addresses(self.hi[rows], self.lo[rows], self.home[rows])


class RangeSets:
    """A range holds its first value and not its last. `members` is asked about the first `listed` sets."""

    def __init__(self, sets: Sequence[Iterable[tuple[Any, Any]]], listed: int = 0) -> None:
        ends = [_ends(each) for each in sets]
        self.edges = sorted({edge for each in ends for edge in each})
        self._size, self._listed = len(self.edges) + 1, listed
        place_of = {edge: place for place, edge in enumerate(self.edges, 1)}
        self._bounds = np.array(
            [number * self._size + place_of[edge] for number, each in enumerate(ends) for edge in each],
            np.int64,
        )

    def place(self, values: Any) -> np.ndarray:
        return self._edges.searchsorted(values, "right")

    def contains(self, sets: np.ndarray, places: np.ndarray) -> np.ndarray:
        """For each pair of a set's number and a place."""
        return self._bounds.searchsorted(sets * self._size + places, "right") & 1 == 1

    def members(self, places: np.ndarray) -> np.ndarray:
        """For each place a row of words, with a bit for each set that has it."""
        row_of, bitmap = self._bitmap
        return bitmap[row_of[places]]

    @cached_property
    def _edges(self) -> np.ndarray:
        return np.array(self.edges, np.int64)

    @cached_property
    def _bitmap(self) -> tuple[np.ndarray, np.ndarray]:
        sets, places = np.divmod(self._bounds[self._bounds < self._listed * self._size], self._size)
        changes = np.unique(places)
        row_of = changes.searchsorted(np.arange(self._size), "right")
        flips = np.zeros((len(changes) + 1, self._listed // 64 + 1), np.int64)
        np.bitwise_xor.at(flips, (row_of[places], sets >> 6), 1 << (sets & 63))
        return row_of, np.bitwise_xor.accumulate(flips, out=flips)


class HostSets(RangeSets):
    """A value is an address, with one more bit above it that says whether it is ours."""

    def __init__(self, sets: Sequence[Iterable[Hosts]], listed: int = 0) -> None:
        spans = [
            [
                ((home << 128) + hosts.first, (home << 128) + hosts.end)
                for hosts in each
                for home in (False, True)
                if hosts.home in (None, home)
            ]
            for each in sets
        ]
        super().__init__(spans, listed)
        self._long = np.array([edge.to_bytes(17) for edge in self.edges], "S17")
        # As IPv4 addresses see them. Numbers are searched several times faster than bytes.
        halves = (divmod(edge, 1 << 128) for edge in self.edges)
        self._short = np.array(
            [(home << 33) + min(max(rest - IPV4_PREFIX, 0), 1 << 32) for home, rest in halves], np.int64
        )

    def place(self, values: Addresses) -> np.ndarray:
        hi, lo, home = values
        places = self._short.searchsorted(home * (1 << 33) | lo & 0xFFFFFFFF, "right")
        if len(rows := np.flatnonzero(hi | (lo >> 32 ^ 0xFFFF))):
            long = np.empty(len(rows), [("home", "u1"), ("hi", ">i8"), ("lo", ">i8")])
            long["home"], long["hi"], long["lo"] = values.home[rows], hi[rows], lo[rows]
            places[rows] = self._long.searchsorted(long.view("S17"), "right")
        return places


class NameSets(RangeSets):
    """Spelt backwards and filled up with dots, the names below one domain are a range. None is every name."""

    def __init__(self, sets: Sequence[Iterable[str] | None], listed: int = 0) -> None:
        spans = [[(b"", b"\xff\xff")] if each is None else map(_name_span, each) for each in sets]
        super().__init__(spans, listed)
        self._texts = np.array(self.edges, "S")

    def place(self, values: np.ndarray) -> np.ndarray:
        """Of names as bytes in lower case."""
        width = self._texts.itemsize
        texts = values.view(np.uint8).reshape(len(values), values.itemsize)
        backwards = np.strings.str_len(values)[:, None] - np.arange(1, width + 1)
        letters = np.take_along_axis(texts, backwards.clip(min=0), axis=1)
        letters[backwards < 0] = ord(".")
        return self._texts.searchsorted(np.minimum(letters, 0xFE).view(f"S{width}").ravel(), "right")


def set_bits(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the number of each bit that is set, in order."""
    rows, columns = np.nonzero(words)
    bits = np.unpackbits(words[rows, columns].astype("<i8").view(np.uint8), bitorder="little")
    (found,) = bits.view(bool).nonzero()
    return rows[found >> 6], columns[found >> 6] * 64 + (found & 63)


def _name_span(name: str) -> tuple[bytes, bytes]:
    start = (name if name.startswith(".") else f"..{name}")[::-1].encode()
    return start, start[:-1] + b"/"


def _ends(ranges: Iterable[tuple[Any, Any]]) -> list[Any]:
    """The first and last of each range in turn, once those that touch are joined."""
    ends: list[Any] = []
    for first, end in sorted(each for each in ranges if each[0] < each[1]):
        if ends and first <= ends[-1]:
            ends[-1] = max(ends[-1], end)
        else:
            ends += first, end
    return ends
