"""The text of a flow log, as it arrives, to flows. Its lines show whether it is Zeek's or Suricata's."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensors.logs import LogError
from sensors.logs.columns import matches
from sensors.logs.joining import LoggedFacts
from sensors.suricata import EVENT_TYPE
from sensors.suricata.text import EveText
from sensors.tally import Tally
from sensors.zeek import ADDRESS_FIELD
from sensors.zeek.tables import CONN, Table
from sensors.zeek.text import ZeekText

MAX_LINE_BYTES = 2**20
MAX_UNREADABLE_ROWS = 200
# Enough to single out that many among a million.
_MAX_HALVINGS = 15 * MAX_UNREADABLE_ROWS
_USUAL_HEADER_LINES = 16


class LogParser:
    """`unreadable` has the line number and the cause of each row that was left out.

    A `patient` parser refuses no number of them, as a log that is still being written must be followed on.
    An eve.json's events with facts go to `facts`. With another `table` of Zeek's, it yields rows of facts.
    """

    def __init__(
        self, tally: Tally, facts: LoggedFacts | None = None, *, table: Table = CONN, patient: bool = False
    ) -> None:
        self._facts = facts
        self._patient = patient
        self.unreadable: list[tuple[int, str]] = []
        self._tally = tally
        self._partial = b""
        self._lines_seen = self._halvings = 0
        self._text: ZeekText | EveText = ZeekText(table)
        self._knows_its_writer = table is not CONN

    @property
    def unit(self) -> str:
        """What the log's writer calls a line that we read."""
        return self._text.unit

    @property
    def unparsed_bytes(self) -> int:
        return len(self._partial)

    def resume(self, head: bytes) -> None:
        """Take the header from a file's first bytes, to go on somewhere in the middle of it."""
        if isinstance(self._text, ZeekText):
            self._text.resume(head.decode("utf-8-sig", errors="replace"))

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
        start = 0
        for stop in (*np.flatnonzero(pc.binary_length(lines).to_numpy() > MAX_LINE_BYTES), len(lines)):
            part = lines[start:stop]
            self._recognise(part)
            for rows in filter(len, self._text.sections(part)):
                yield from self._convert(part.take(rows), numbers[start + rows])
            if stop < len(lines):
                self._refuse_long_line(int(numbers[stop]))
            start = stop + 1

    def _recognise(self, lines: pa.Array) -> None:
        for part in lines[:_USUAL_HEADER_LINES], lines[_USUAL_HEADER_LINES:]:
            if self._knows_its_writer:
                return
            is_zeeks, is_event = matches(part, f"(?i){ADDRESS_FIELD}"), matches(part, EVENT_TYPE)
            if len(telling := np.flatnonzero(is_zeeks | is_event)):
                self._knows_its_writer = True
                if not is_zeeks[telling[0]]:
                    self._text = EveText(self._tally, self._facts)

    def _convert(self, lines: pa.Array, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """Halves the lines until the unreadable ones stand alone."""
        try:
            flows = self._text.to_flows(lines)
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
