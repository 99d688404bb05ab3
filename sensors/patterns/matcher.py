"""Runs the patterns over a batch's text, and notes their hits in the packets' facts."""

import bisect
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import hyperscan
import numpy as np

from redshank_core.errors import InputError
from redshank_core.facts import SEPARATOR
from redshank_core.signs import Sign
from sensors.content.layout import Place
from sensors.content.pieces import decode_request
from sensors.patterns.database import load_database
from sensors.patterns.files import Pattern, built_in, with_built_in
from sensors.piece_layout import PIECE_END, STREAM_START

_database = functools.lru_cache(maxsize=4)(load_database)


class Matcher:
    """The built-in patterns and those of the user's files, whose examples are tried when it is made."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self.patterns = with_built_in(paths)
        self._database = _database(self.patterns)
        self._scratch = hyperscan.Scratch(self._database)
        self._places = [pattern.places for pattern in self.patterns]
        for pattern in self.patterns:
            if pattern not in built_in() and (fault := next(self.failed_examples(pattern), None)):
                raise InputError(f"{pattern.origin}: {fault}")

    def note_hits(self, text: np.ndarray, pieces: np.ndarray, rows: np.ndarray, facts: np.ndarray) -> None:
        """`rows` has, for each packet, its row of the facts, counted from 1."""
        whole = text.tobytes()
        matches = self._matches(whole) if whole else ()
        if not matches:
            return
        ends, places, fresh = (pieces[name].tolist() for name in ("end", "place", "fresh"))
        suspects = {
            index
            for number, end in matches
            if self._places[number] & places[index := bisect.bisect_left(ends, end)] and end > fresh[index]
        }
        for start, seen, end, packet, place in pieces[sorted(suspects)].tolist():
            # Again by itself, as a match in the whole text may have begun in another conversation's piece.
            for number in self._hits(whole[start:end], seen - start, place):
                _note(self.patterns[number], facts[rows[packet] - 1])

    def failed_examples(self, pattern: Pattern) -> Iterator[str]:
        number, place = self.patterns.index(pattern), Place[pattern.within[0]]
        for examples, wanted in ((pattern.matches, True), (pattern.misses, False)):
            for example in examples:
                if (number in self._hits(_as_piece(example, place), 0, place)) != wanted:
                    yield f"it {'does not match' if wanted else 'matches'} its example {example!r}"

    def _hits(self, piece: bytes, seen: int, place: int) -> list[int]:
        found = {
            number for number, end in self._matches(piece) if end > seen and self._places[number] & place
        }
        return sorted(found)

    def _matches(self, text: bytes) -> list[tuple[int, int]]:
        found: list[tuple[int, int]] = []
        self._database.scan(
            text, lambda number, _start, end, *_: found.append((number, end)), scratch=self._scratch
        )
        return found


def example_bytes(example: str) -> bytes:
    """Up to U+00FF a character stands for that byte, so that an example can be binary."""
    return example.encode("latin-1" if max(example, default="") <= "\xff" else "utf-8")


def _as_piece(example: str, place: Place) -> bytes:
    data = np.frombuffer(bytearray(example_bytes(example)), np.uint8)
    if place is Place.REQUEST:
        decoded = np.empty_like(data)
        data = decoded[: decode_request(data, decoded)]
    return STREAM_START + data.tobytes() + PIECE_END


def _note(pattern: Pattern, facts: np.void) -> None:
    facts["src_signs"] |= Sign[pattern.sign].value
    field = facts["src_patterns"]
    held = field.tobytes().rstrip(b"\0")
    listed = SEPARATOR.join(dict.fromkeys(filter(None, (*held.split(SEPARATOR), pattern.id.encode()))))
    if len(listed) <= len(field):
        field[: len(listed)] = list(listed)
