"""One conn.log file as batches of flows, in the file's order."""

from collections.abc import Generator

import numpy as np

from redshank_core.flows import concat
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
        while ending is None:
            added, ending = fill(source, stream, space)
            source.note_progress()
            parts: list[np.ndarray] = []
            try:
                parts += parser.feed(bytes(space[:added]))
                if ending is not None:
                    parts += parser.finish()
            except LogError as error:
                ending = error
            # One batch, however many headers divide the text: each batch sorts the whole horizon again.
            if parts:
                count += sum(map(len, parts))
                yield concat(parts) if len(parts) > 1 else parts[0]
    problems.note_ending(source.name, ending, count + len(parser.unreadable), "row")
    if parser.unreadable and not isinstance(ending, LogError):
        line, cause = parser.unreadable[0]
        rows = len(parser.unreadable)
        problems.warnings.append(
            f"{source.name}: left out {rows} unreadable row(s), the first at line {line}: {cause}"
        )
