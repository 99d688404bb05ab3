"""Lists with an entry on each line: plain ones, hosts files, CSV and Zeek's intel format."""

import csv
import ipaddress
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from detector.intel.entries import Entries, Skip, bounds_of, is_indicator, is_own_name, refanged

_COMMENTS = ("#", ";", "//", "!", "[adblock")
_SEPARATORS = "\t,;|"
# A header and the kind of list are looked for in so many lines.
_SAMPLE_LINES = 200
_MAX_LINE = 65_536
# Titles without their punctuation. Where a table has one of the first, its other columns only describe that.
_VALUE_TITLE = re.compile("(indicator|ioc|observable|attribute)s?(value)?|value")
_TYPED_TITLE = re.compile(
    "(dst|dest|destination|remote|c2|malicious)?"
    "(ip(v[46])?(addr|address|range)?|address|cidr|range|subnet|network|domain(name)?|host(name)?|fqdn|url)(e?s)?"
)
_TYPE_TITLE = re.compile("(indicator|ioc|observable|attribute)?type")
_OTHER_TYPES = re.compile(r"hash|md5|sha\d|file|mail|software|user.?name|mutex|regkey|^link$|^comment$")
# It ends a line's entries: white space or a separator before a comment, or a # that is not an ad filter's.
_REMARK = re.compile(r"[\s,]//|\s!|(?:^|[\s,;])#|(?<![#@?$])#(?![#@?$])")
_WORD = re.compile(r"[^\s,;|\"'<>\u200b\ufeff]+")
_SIMPLE = re.compile(r"(?:0\.0\.0\.0 |127\.0\.0\.1[ \t])?([a-z0-9.:/_-]+)")
_AD_FILTER = re.compile(r"\|\|([^/^]+)\^")


@dataclass(frozen=True)
class _Table:
    separator: str
    columns: list[int]
    type_column: int | None = None
    # The number of the header's line.
    start: int = 0


def read_lines(text: str, entries: Entries) -> None:
    lines = text.lower().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if table := _by_header(lines) or _by_content(lines):
        _read_table(lines, table, entries)
        return
    unusual = (each for each in enumerate(lines, 1) if not entries.add_ordinary(each[1], each[0]))
    for number, line in _with_content(unusual, _COMMENTS, entries):
        for value in _values(line.strip()):
            entries.add(value, number)


def _with_content(
    numbered: Iterator[tuple[int, str]], comments: tuple[str, ...], entries: Entries
) -> Iterator[tuple[int, str]]:
    # One look at the first character clears nearly every line.
    marks = {"", *(each[0] for each in comments)}
    for each in numbered:
        bare = each[1].lstrip()
        if bare[:1] in marks and (not bare or bare.startswith(comments)):
            continue
        if len(each[1]) > _MAX_LINE:
            entries.skip(Skip.UNREADABLE, each[0])
        else:
            yield each


def _values(line: str) -> list[str]:
    """A line's first word, as what follows may be a remark that names the list's source."""
    if found := _SIMPLE.fullmatch(line) or _AD_FILTER.fullmatch(line):
        return [found[1]]
    if "##" in line.split()[0] or line.startswith(("||", "@@")):
        return [""]
    line = _REMARK.split(refanged(line).removeprefix("- ").removeprefix("* "), maxsplit=1)[0]
    words = _WORD.findall(line.replace(" - ", "-") if _is_span(line) else line)
    if len(words) < 2:
        return words
    if line.split()[0] == words[0] and _is_hosts_line(*words[:2]):
        return words[1:]
    if _is_block(*words[:2]):
        return ["-".join(words[:2])]
    return words if all(map(bounds_of, words)) else words[:1]


def _is_block(first: str, last: str) -> bool:
    """DShield gives a network as two columns, its first address and its last."""
    return first.endswith(".0") and last.endswith(".255") and bounds_of(f"{first}-{last}") is not None


def _is_span(line: str) -> bool:
    return " - " in line and bounds_of(line.replace(" - ", "-", 1).split()[0]) is not None


def _is_hosts_line(first: str, second: str) -> bool:
    """It sends names nowhere, or to a server on the site."""
    if first in ("0.0.0.0", "127.0.0.1", "::", "::1", "0") or is_own_name(second):
        return True
    if not first.startswith(("127.", "10.", "192.168.", "172.")) or bounds_of(second):
        return False
    try:
        address = ipaddress.ip_address(first)
    except ValueError:
        return False
    return address.is_loopback or (address.is_private and is_indicator(second))


def _read_table(lines: list[str], table: _Table, entries: Entries) -> None:
    # A row may begin with an empty cell.
    comments = tuple(each for each in _COMMENTS if each != table.separator)
    rows, kind = enumerate(islice(lines, table.start, None), table.start + 1), table.type_column
    for number, line in _with_content(rows, comments, entries):
        cells, is_empty = _cells(line, table.separator), True
        if kind is not None and kind < len(cells) and _OTHER_TYPES.search(cells[kind]):
            entries.skip(Skip.OTHER_TYPE, number)
            continue
        for at in table.columns:
            if at < len(cells) and (cell := cells[at].strip()):
                is_empty = False
                if not entries.add_ordinary(cell, number):
                    for value in _values(cell):
                        entries.add(value, number)
        if is_empty and any(map(str.strip, cells)):
            entries.skip(Skip.UNREADABLE, number)


def _cells(line: str, separator: str) -> list[str]:
    """Line by line, so that a quote that is never closed costs one row and not the rest."""
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line[:_MAX_LINE]], delimiter=separator, skipinitialspace=True))


def _by_header(lines: list[str]) -> _Table | None:
    """The last above the rows, as a title may look like one. Zeek and abuse.ch write it as a comment."""
    first_row, table = next(iter(_rows(lines)), ""), None
    for number, line in enumerate(lines[:_SAMPLE_LINES], 1):
        separator = max(_SEPARATORS, key=line.count)
        cells = _cells(line.removeprefix("#fields\t").lstrip("# "), separator)
        titles = [re.sub("[^a-z0-9]", "", cell) for cell in cells]
        columns = _titled(_VALUE_TITLE, titles)[:1] or _titled(_TYPED_TITLE, titles)
        if columns and _is_header(line, cells, _cells(first_row, separator)):
            table = _Table(separator, columns, next(iter(_titled(_TYPE_TITLE, titles)), None), number)
        elif not line.startswith(_COMMENTS) and any(
            map(is_indicator, (*cells, *_values(line.strip() or "#")))
        ):
            break
    return table


def _is_header(line: str, cells: list[str], first_row: list[str]) -> bool:
    if line.startswith(("#", "//", "!")):
        return line.startswith("#fields") or (":" not in line and 1 < len(cells) == len(first_row))
    # A heading within a list of one column, as "Domains:", is none.
    if len(cells) == 1 and cells != first_row:
        return False
    # A row may give its type as "domain".
    return not any(is_indicator(cell.strip()) for cell in cells if not cell.startswith("meta."))


def _by_content(lines: list[str]) -> _Table | None:
    """Without a header, the first column that is mostly indicators. None if lines begin with them."""
    rows = _rows(lines)
    if 2 * sum(any(map(is_indicator, _values(row.strip()))) for row in rows) >= len(rows):
        return None
    for separator in _SEPARATORS:
        cells = (each for row in rows for each in enumerate(_cells(row, separator)))
        counts = Counter(at for at, cell in cells if is_indicator(cell.strip()))
        if columns := [at for at in sorted(counts) if at and 2 * counts[at] >= len(rows)]:
            return _Table(separator, columns[:1])
    return None


def _titled(title: re.Pattern[str], titles: list[str]) -> list[int]:
    return [at for at, each in enumerate(titles) if title.fullmatch(each)]


def _rows(lines: list[str]) -> list[str]:
    rows = (
        each[:_MAX_LINE] for each in lines if each.strip(" \t,;") and not each.lstrip().startswith(_COMMENTS)
    )
    return list(islice(rows, _SAMPLE_LINES))
