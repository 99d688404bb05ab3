"""One flow log as batches of flows, in the file's order."""

from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from redshank_core.flows import SECOND, concat
from sensors.files.copies import Opening
from sensors.files.inputs import Input, Problems
from sensors.files.merge import Order
from sensors.logs import LogError
from sensors.logs.joining import LoggedFacts
from sensors.logs.parser import LogParser
from sensors.records.strays import retime_strays
from sensors.tally import Tally
from sensors.zeek import fact_log_kind
from sensors.zeek.tables import CONN, fact_table

READ_BYTES = 4 * 2**20
_OPENING_BYTES = 2**16
# Logs are roughly in order of their rows' start or of their end. The latest start so far follows both.
ROW_ORDER = Order("start", 3600 * SECOND)


def read_log(
    source: Input, tally: Tally, problems: Problems, facts: LoggedFacts, read_bytes: int = READ_BYTES
) -> Generator[np.ndarray]:
    """Of a log that has only facts, the rows of those."""
    kind = fact_log_kind(source.start)
    parser = LogParser(tally, facts, table=fact_table(kind, facts.requests) if kind else CONN)
    space = np.empty(read_bytes, np.uint8).data
    count = 0
    with source.opened() as reader:
        ending: Exception | None = None
        while ending is None:
            added, ending = reader.fill(space)
            source.bytes_read = reader.position
            parts: list[np.ndarray] = []
            try:
                parts += parser.feed(bytes(space[:added]))
                # The line at a cut may be any part of a row.
                if isinstance(ending, StopIteration):
                    parts += parser.finish()
            except LogError as error:
                ending = error
            if parts := list(filter(len, parts)):
                count += sum(map(len, parts))
                yield concat(parts) if len(parts) > 1 else parts[0]
    problems.note_ending(source.name, ending, count + len(parser.unreadable), parser.unit)
    if parser.unreadable and not isinstance(ending, LogError):
        line, cause = parser.unreadable[0]
        rows = len(parser.unreadable)
        problems.warnings.append(
            f"{source.name}: left out {rows} unreadable row(s), the first at line {line}: {cause}"
        )


def log_opening(source: Input) -> Opening | None:
    with closing(read_log(source, Tally(), Problems(), LoggedFacts(), _OPENING_BYTES)) as batches:
        for flows in batches:
            first_row = flows[:1].tobytes()
            retime_strays(flows)
            return Opening(int(flows["end"].min()), first_row)
    return None


def log_content(source: Input) -> Iterator[bytes]:
    space, ending = np.empty(READ_BYTES, np.uint8).data, None
    with source.opened() as reader:
        while ending is None:
            added, ending = reader.fill(space)
            # A copy that went through Windows is a copy still.
            yield bytes(space[:added]).replace(b"\r", b"")
