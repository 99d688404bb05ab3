"""Markdown tables for the docs, and the tables of cases that come with the test data."""

import csv
from collections.abc import Iterable
from pathlib import Path

Case = dict[str, str]


def read_cases(path: Path) -> list[Case]:
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def print_table(titles: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> None:
    print("\n| " + " | ".join(title[0].upper() + title[1:] for title in titles) + " |")
    print("|---" * len(titles) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
