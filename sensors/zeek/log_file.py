"""One conn.log file as batches of flows, in the file's order."""

from collections.abc import Generator
from itertools import chain

import numpy as np

from sensors.inputs import Input, Problems, fill
from sensors.tally import Tally
from sensors.zeek.parser import LogError, LogParser

READ_BYTES = 4 * 2**20


def read_log(source: Input, tally: Tally, problems: Problems) -> Generator[np.ndarray]:
    parser = LogParser(tally)
    space = memoryview(bytearray(READ_BYTES))
    count = 0
    with source.opened() as stream:
        ending: Exception | None = None
        try:
            while ending is None:
                added, ending = fill(source, stream, space)
                source.note_progress()
                for flows in chain(parser.feed(bytes(space[:added])), _last_line(parser, ending)):
                    count += len(flows)
                    yield flows
        except LogError as error:
            ending = error
    problems.note_ending(source.name, ending, count + len(parser.unreadable), "row")
    if parser.unreadable and not isinstance(ending, LogError):
        line, cause = parser.unreadable[0]
        rows = len(parser.unreadable)
        problems.warnings.append(
            f"{source.name}: left out {rows} unreadable row(s), the first at line {line}: {cause}"
        )


def _last_line(parser: LogParser, ending: Exception | None) -> Generator[np.ndarray]:
    if ending is not None:
        yield from parser.finish()
