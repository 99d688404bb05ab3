"""Plain tables for a terminal."""

from collections.abc import Sequence
from datetime import UTC, datetime


def printable(text: str) -> str:
    """Text from a topic must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(max(seconds, 0), 2**37), UTC):%Y-%m-%dT%H:%M:%SZ}"


def print_columns(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [list(headings), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else printable(str(value))
