"""Finds the inputs that repeat another, or the beginning of another."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sensors.files.inputs import Input

Content = Callable[[Input], Iterator[bytes]]


class Opening(NamedTuple):
    """What a look at an input's first packets or rows shows."""

    begins: int
    first_row: bytes


class Copy(NamedTuple):
    original: Input
    is_whole: bool


def find_copies(openings: Mapping[Input, Opening], content: Content) -> dict[Input, Copy]:
    """Only inputs with the same first row are read for it. Of equal ones, the first is the original."""
    groups = defaultdict(list)
    for source, opening in openings.items():
        groups[opening.first_row].append(source)
    copies: dict[Input, Copy] = {}
    for group in groups.values():
        if len(group) > 1:
            copies |= _copies_among(group, content)
    return copies


def _copies_among(group: Sequence[Input], content: Content) -> dict[Input, Copy]:
    wholes = {source: max(_digests(content(source), ())) for source in group}
    wanted = set(wholes.values())
    lengths = sorted({length for length, _ in wanted})
    # By length and digest: the kept input that begins so.
    beginnings: dict[tuple[int, bytes], Input] = {}
    copies = {}
    for source in sorted(group, key=lambda source: -wholes[source][0]):
        whole = wholes[source]
        if original := beginnings.get(whole):
            copies[source] = Copy(original, wholes[original] == whole)
            continue
        for beginning in _digests(content(source), lengths) if whole[0] > lengths[0] else [whole]:
            if beginning in wanted:
                beginnings.setdefault(beginning, source)
    return copies


def _digests(chunks: Iterator[bytes], lengths: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """Those of the beginnings with these lengths, which are in order, and then that of the whole."""
    digest, done, ahead = hashlib.sha256(), 0, list(reversed(lengths))
    for chunk in chunks:
        rest = memoryview(chunk)
        while ahead and ahead[-1] <= done + len(rest):
            taken = ahead.pop() - done
            digest.update(rest[:taken])
            rest, done = rest[taken:], done + taken
            yield done, digest.digest()
        digest.update(rest)
        done += len(rest)
    yield done, digest.digest()
