"""Plain tables on standard output, and remarks on standard error."""

import sys
from collections.abc import Sequence
from itertools import zip_longest

from redshank_core.phrases import printable


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def warn(line: str) -> None:
    say(f"warning: {line}")


def print_columns(
    headings: Sequence[str], rows: Sequence[Sequence[object]], notes: Sequence[Sequence[str]] = ()
) -> None:
    """`notes` has the lines to put under each row."""
    lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line, under in zip_longest(lines, [(), *notes], fillvalue=()):
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
        for note in under:
            print(printable(note))


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))
