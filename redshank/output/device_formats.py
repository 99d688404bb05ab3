"""The device list as a table for a person, as JSON Lines or as CSV."""

import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from redshank.output.flow_formats import FlowFormat, write_csv
from redshank.output.terminal import print_columns

Json = dict[str, Any]
_TEXT, _TEXTS = pa.string(), pa.list_(pa.string())
_FIELDS = pa.schema(
    {
        **dict.fromkeys(("ip", "mac", "vendor", "brand", "name", "type", "type_reason"), _TEXT),
        **dict.fromkeys(("serves", "calls"), _TEXTS),
        "learning": pa.bool_(),
        "addresses": _TEXTS,
        "segment": _TEXT,
        "vlan": pa.int32(),
        **dict.fromkeys(("owner", "criticality", "first_seen", "last_seen"), _TEXT),
    }
)
_NAMES_SHOWN = 6


def device_row(segment: str, reported: Json) -> Json:
    """From an entry of a device report. What an earlier release's lacks is null."""
    known = reported | reported["device"] | {"segment": segment}
    return {name: known.get(name) for name in _FIELDS.names}


def _print_json(rows: Sequence[Json]) -> None:
    for row in rows:
        print(json.dumps(row, separators=(",", ":")))


def _print_csv(rows: Sequence[Json]) -> None:
    write_csv([pa.Table.from_pylist(rows, _FIELDS)], sys.stdout.buffer)


def _print_table(rows: Sequence[Json]) -> None:
    several = len({row["segment"] for row in rows}) > 1
    headings = (*["SEGMENT"] * several, "ADDRESS", "MAC", "MAKER", "NAME", "TYPE", "STATE")
    cells = [
        [
            *[row["segment"]] * several,
            *(row["ip"], row["mac"], _maker(row), row["name"], row["type"]),
            {True: "learning", False: "learnt"}.get(row["learning"]),
        ]
        for row in rows
    ]
    if rows:
        print_columns(headings, cells, [_notes(row) for row in rows])


def _maker(row: Json) -> str | None:
    brand, vendor = row["brand"], row["vendor"]
    return f"{brand} ({vendor})" if brand and vendor else brand or vendor


def _notes(row: Json) -> list[str]:
    notes = {
        "why": row["type"] != "unknown" and row["type_reason"],
        "serves": _some(row["serves"] or ()),
        "calls": _some(row["calls"] or ()),
    }
    return [f"    {label:<7} {text}" for label, text in notes.items() if text]


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


DEVICE_PRINTERS: dict[FlowFormat, Callable[[Sequence[Json]], None]] = {
    FlowFormat.TABLE: _print_table,
    FlowFormat.JSON: _print_json,
    FlowFormat.CSV: _print_csv,
}
