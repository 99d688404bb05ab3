"""The text of a conn.log, as it arrives, to flows: Zeek's TSV, its JSON, or an export with a header row."""

import io
import json
import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from sensors.tally import Tally
from sensors.zeek import ADDRESS_FIELD
from sensors.zeek.rows import FIELDS, REQUIRED, TEXT_FIELDS, to_flows

MAX_LINE_BYTES = 2**20
MAX_UNREADABLE_ROWS = 200
# Enough to single out that many among a million.
_MAX_HALVINGS = 15 * MAX_UNREADABLE_ROWS
# Not where a quote and a colon follow the name: that is JSON, or a torn piece of it.
_HEADER = f'(?i){ADDRESS_FIELD}([^"]|"[^:]|"?$)|^#fields'
_SEPARATORS = "\t|;,"
# Not every line that starts with # is one: a spreadsheet writes #DIV/0! or #N/A into a cell.
_COMMENT = r'(?i)^"?#( |(separator|set_separator|empty_field|unset_field|path|open|types|close)\b)'


class LogError(Exception):
    """The text is no conn.log, or cannot be followed any further."""


class LogParser:
    """`unreadable` has the line number and the cause of each row that was left out.

    A `patient` parser refuses no number of them, as a log that is still being written must be followed on.
    """

    def __init__(self, tally: Tally, *, patient: bool = False) -> None:
        self._patient = patient
        self.unreadable: list[tuple[int, str]] = []
        self._tally = tally
        self._partial = b""
        self._lines_seen = self._halvings = 0
        self._separator = ""
        self._has_json = False
        self._places: dict[str, int] = {}

    @property
    def unparsed_bytes(self) -> int:
        return len(self._partial)

    def resume(self, head: bytes) -> None:
        """Take the header from a file's first bytes, to go on somewhere in the middle of it."""
        for line in head.decode("utf-8-sig", errors="replace").splitlines():
            if re.search(_HEADER, line) and not line.startswith("{"):
                self._read_header(line)

    def feed(self, data: bytes) -> Iterator[np.ndarray]:
        data = re.sub(rb"\r(?=[^\n])", b"\n", self._partial + data)
        whole, newline, self._partial = data.rpartition(b"\n")
        if newline:
            yield from self._parse(whole.decode("utf-8-sig", errors="replace"))
        if len(self._partial) > MAX_LINE_BYTES:
            self._refuse_long_line(self._lines_seen + 1)
            self._partial = b"# -"

    def finish(self) -> Iterator[np.ndarray]:
        return self.feed(b"\n" if self._partial else b"")

    def _parse(self, text: str) -> Iterator[np.ndarray]:
        lines = pc.utf8_trim(pc.split_pattern(pa.array([text]), "\n").flatten(), "\r \ufeff")
        numbers = self._lines_seen + 1 + np.arange(len(lines))
        self._lines_seen += len(lines)
        is_long = pc.binary_length(lines).to_numpy() > MAX_LINE_BYTES
        is_json = pc.starts_with(lines, "{").to_numpy(zero_copy_only=False)
        self._has_json |= bool(is_json.any())
        is_header = _matches(lines, _HEADER) & ~is_json
        is_row = ~is_header & _matches(lines, r'[^#\s;,|"]') & ~_matches(lines, _COMMENT)
        # Logs that were joined bring a header each, and the columns may differ.
        for start, stop in pairwise(sorted({0, *np.flatnonzero(is_header | is_long).tolist(), len(lines)})):
            if is_long[start]:
                self._refuse_long_line(int(numbers[start]))
                start += 1
            elif is_header[start]:
                self._read_header(lines[start].as_py())
            rows = start + np.flatnonzero(is_row[start:stop])
            # What comes before an export's header is its title.
            if len(rows) and (self._places or self._has_json):
                yield from self._convert(lines.take(rows), numbers[rows])

    def _read_header(self, line: str) -> None:
        self._separator = max(_SEPARATORS, key=line.count)
        names = re.sub(r'^"?#fields\W+', "", line).split(self._separator)
        self._places = {_canonical(name): place for place, name in enumerate(names)}
        absent = [name for name in REQUIRED if name not in self._places]
        if absent:
            raise LogError(f"not a conn.log: no column {', '.join(absent)}")

    def _convert(self, lines: pa.Array, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """Halves the lines until the unreadable ones stand alone."""
        try:
            is_json = not self._places or lines[0].as_py().startswith("{")
            flows = to_flows(_json_columns(lines) if is_json else self._separated_columns(lines))
        except (ValueError, RecursionError, pa.ArrowException) as error:
            if len(lines) == 1:
                self._leave_out(int(numbers[0]), str(error))
                return
            self._halvings += 1
            if self._halvings > _MAX_HALVINGS and not self._patient:
                raise LogError(f"the rows change their form too often, as from line {numbers[0]}") from error
            half = len(lines) // 2
            yield from self._convert(lines[:half], numbers[:half])
            yield from self._convert(lines[half:], numbers[half:])
        else:
            self._tally.records += len(flows)
            yield flows

    def _separated_columns(self, lines: pa.Array) -> dict[str, pa.Array]:
        cells = _split(lines, self._separator)
        places = {name: place for name, place in self._places.items() if name in FIELDS}
        if pc.min(pc.list_value_length(cells)).as_py() <= max(places.values()):
            raise ValueError("too few columns")
        return {
            name: pc.utf8_trim_whitespace(pc.list_element(cells, place)) for name, place in places.items()
        }

    def _refuse_long_line(self, line: int) -> None:
        cause = f"longer than the limit of {MAX_LINE_BYTES // 2**20} MiB"
        if not self._patient:
            raise LogError(f"line {line} is {cause}")
        self._leave_out(line, cause)

    def _leave_out(self, line: int, cause: str) -> None:
        self._tally.records += 1
        self._tally.skip("unreadable")
        self.unreadable.append((line, ascii(cause[:120])[1:-1]))
        if len(self.unreadable) > MAX_UNREADABLE_ROWS and not self._patient:
            first, why = self.unreadable[0]
            raise LogError(
                f"more than {MAX_UNREADABLE_ROWS} unreadable rows, the first at line {first}: {why}"
            )


def _matches(lines: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)


def _split(lines: pa.Array, separator: str) -> pa.ListArray:
    """Each line's cells, without their quotes. Zeek's own TSV knows no quoting."""
    if separator == "\t":
        return pc.split_pattern(pc.replace_substring(lines, '"', ""), separator)
    pieces = pc.split_pattern(lines, '"')
    starts, texts = pieces.offsets.to_numpy(), pieces.flatten()
    is_quoted = (np.arange(len(texts)) - np.repeat(starts[:-1], np.diff(starts))) % 2 == 1
    # No line holds a newline, so that can stand for the separators outside quotes.
    texts = pc.if_else(is_quoted, texts, pc.replace_substring(texts, separator, "\n"))
    return pc.split_pattern(pc.binary_join(pa.ListArray.from_arrays(starts, texts), ""), "\n")


def _canonical(name: str) -> str:
    return re.sub("^id_", "id.", name.strip(' "').lower().split(" ")[0])


def _json_columns(lines: pa.Array) -> dict[str, pa.Array]:
    """The first line shows how the log spells its keys and types its values. Other keys are passed over."""
    if not pc.all(pc.starts_with(lines, "{")).as_py():
        raise ValueError("not a JSON object")
    first = json.loads(lines[0].as_py())
    separator = "_" if "id_orig_h" in first else "."
    keys = {name.replace(".", separator): name for name in sorted(FIELDS)}
    schema = pa.schema(
        (key, pa.string() if name in TEXT_FIELDS or isinstance(first.get(key), str) else pa.float64())
        for key, name in keys.items()
    )
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
    table = pyarrow.json.read_json(
        io.BytesIO(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    return {name: table[key].combine_chunks() for key, name in keys.items()}
