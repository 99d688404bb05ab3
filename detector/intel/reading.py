"""One list's file, packed into arrays."""

import io
import re
import time
import zipfile
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from detector.context.domains import domain_keys
from detector.intel.entries import Entries, Skip
from detector.intel.lines import read_lines
from detector.intel.name_keys import URL_HOST, name_keys
from detector.intel.stix import read_stix
from redshank_core.compression import DAMAGE, compression_of, is_zip
from redshank_core.errors import InputError
from redshank_core.phrases import count

MAX_BYTES, MAX_LINES = 512 << 20, 10_000_000
_NAMES_AT_ONCE = 16_384
_JSON = re.compile(r'\s*(\{|\[\s*[{\]"])')


@dataclass(frozen=True)
class Spans:
    """Entries by their numbers, each from its `first` to its `last` address. A name is one key."""

    numbers: np.ndarray
    first: np.ndarray
    last: np.ndarray


@dataclass(frozen=True)
class IndicatorList:
    path: Path
    notes: list[str]
    # The entries' texts, which begin at `offsets`.
    text: str
    offsets: np.ndarray
    # Each one's "line" or "object".
    unit: str
    places: np.ndarray
    expires: np.ndarray
    ipv4: Spans
    ipv6: Spans
    names: Spans

    def entry(self, number: int) -> str:
        return self.text[self.offsets[number] : self.offsets[number + 1]]


def read_list(path: Path) -> IndicatorList:
    """Raises InputError for a file that is damaged, or in which no line can be read."""
    entries = Entries()
    try:
        text = _text_of(path)
        if is_stix := bool(_JSON.match(text)):
            read_stix(text, entries, time.time())
        else:
            read_lines(text, entries)
    except ValueError as error:
        raise InputError(f"{path}{',' if str(error).startswith('line') else ':'} {error}") from error
    unit = "object" if is_stix else "line"
    if not entries.texts and entries.skipped.keys() == {Skip.UNREADABLE}:
        place = entries.first_skipped[Skip.UNREADABLE]
        raise InputError(f"{path}, {unit} {place}: {Skip.UNREADABLE}, here or in any other {unit}")
    names = _names(entries)
    ipv4, ipv6 = _addresses(entries, 4, ">u4"), _addresses(entries, 16, "S16")
    expires = np.full(len(entries.texts), np.inf)
    expires[list(entries.expiry)] = list(entries.expiry.values())
    return IndicatorList(
        path,
        [_note(path, sum(len(each.numbers) for each in (names, ipv4, ipv6)), entries, unit)],
        "".join(entries.texts),
        np.fromiter(chain([0], map(len, entries.texts)), np.uint32).cumsum(dtype=np.uint32),
        unit,
        np.array(entries.places),
        expires,
        ipv4,
        ipv6,
        names,
    )


def _text_of(path: Path) -> str:
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    try:
        if compression := compression_of(data):
            data = compression.open(io.BytesIO(data)).read(MAX_BYTES + 1)
        elif is_zip(data):
            data = _only_member(zipfile.ZipFile(io.BytesIO(data)))
    except (*DAMAGE, EOFError, zipfile.BadZipFile, RuntimeError) as error:
        raise ValueError(f"it cannot be unpacked: {error}") from error
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise ValueError(f"a list may have at most {MAX_BYTES >> 20} MB and {MAX_LINES:,} lines")
    if b"\0" in data:
        raise ValueError("not text in UTF-8; save it in that encoding")
    # Only remarks hold other letters than ASCII's, as a rule.
    text = data.decode("utf-8-sig", errors="replace")
    if re.match(r"(?i)\s*<(!doctype|html|\?xml|stix)", text):
        raise ValueError("line 1: it is a web page or XML, and no list")
    return text


def _only_member(archive: zipfile.ZipFile) -> bytes:
    members = [
        each for each in archive.namelist() if not each.endswith("/") and not each.startswith("__MACOSX")
    ]
    if len(members) != 1:
        raise ValueError(
            f"a zip must hold one list, and this has {len(members)} files; save a workbook as CSV"
        )
    with archive.open(members[0]) as stream:
        return stream.read(MAX_BYTES + 1)


def _addresses(entries: Entries, size: int, dtype: str) -> Spans:
    numbers, packed = entries.ranges[size]
    bounds = np.frombuffer(packed, dtype).astype(np.dtype(dtype).newbyteorder("="))
    return Spans(np.array(numbers), bounds[::2], bounds[1::2])


def _names(entries: Entries) -> Spans:
    numbers = np.concatenate([entries.domains, entries.url_hosts])
    keys, is_suffix = np.zeros(len(numbers), np.uint64), np.zeros(len(numbers), bool)
    for start in range(0, len(numbers), _NAMES_AT_ONCE):
        part = slice(start, start + _NAMES_AT_ONCE)
        names = np.array([entries.texts[number] for number in numbers[part].tolist()], "S")
        keys[part] = name_keys(names)
        # Whatever stands below a public suffix is a registered domain of its own.
        is_suffix[part] = domain_keys(np.strings.add(b"0.", names)) != domain_keys(names)
    keys[len(entries.domains) :] += URL_HOST
    # A URL's host covers nothing below it.
    is_suffix[len(entries.domains) :] = False
    for number in numbers[is_suffix].tolist():
        entries.skip(Skip.TOO_WIDE, entries.places[number])
    keys = keys[~is_suffix]
    return Spans(numbers[~is_suffix], keys, keys)


def _note(path: Path, kept: int, entries: Entries, unit: str) -> str:
    reasons = "; ".join(
        f"{number:,} {'with ' * (reason not in (Skip.EXPIRED, Skip.REVOKED))}{reason} "
        f"({'first at ' * (number > 1)}{unit} {entries.first_skipped[reason]})"
        for reason, number in entries.skipped.most_common()
    )
    skipped = f", {count(entries.skipped.total(), unit)} skipped: {reasons}" if reasons else ""
    return f"{path}: {count(kept, 'indicator')}{skipped}."
