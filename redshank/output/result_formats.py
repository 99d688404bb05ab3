"""Writes the result of a person's SQL, whose columns can be of any type."""

import json
import math
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from redshank.output.flow_formats import FlowFormat, csv_cell, write_aligned, write_rows


def write_result(tables: Iterable[pa.Table], form: FlowFormat, stream: BinaryIO) -> int:
    """Returns the number of rows."""
    rows, widths = 0, dict[str, int]()
    for number, table in enumerate(tables):
        rows += len(table)
        columns = dict(zip(_distinct(table.column_names), table.columns, strict=True))
        if form is FlowFormat.JSON:
            for row in zip(*map(_values, columns.values()), strict=True):
                stream.write(_json(dict(zip(columns, row, strict=True))).encode() + b"\n")
            continue
        texts = {name: _texts(column) for name, column in columns.items()}
        numbers = [name for name, column in columns.items() if _is_number(column.type)]
        if form is FlowFormat.CSV:
            cells = {name: each if name in numbers else csv_cell(each) for name, each in texts.items()}
            write_rows(pa.table(cells), stream, header=number == 0)
        elif len(table):
            write_aligned({name: each.fill_null("") for name, each in texts.items()}, widths, numbers, stream)
    return rows


def _distinct(names: list[str]) -> list[str]:
    return [f"{name}_{place}" if name in names[:place] else name for place, name in enumerate(names)]


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _values(column: pa.ChunkedArray) -> list[Any]:
    try:
        return [_value(each) for each in column.to_pylist()]
    except (OverflowError, ValueError):
        # A time that Python cannot hold, such as infinity.
        return pc.cast(column, pa.string()).to_pylist()


def _value(value: Any) -> Any:
    match value:
        case float():
            return value if math.isfinite(value) else None
        case None | str() | int():
            return value
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case datetime():
            return value.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z"
        case pa.MonthDayNano():
            return (value.months * 30 + value.days) * 86_400 + value.nanoseconds / 1e9
        case list() | tuple():
            return [_value(each) for each in value]
        case dict():
            return {key: _value(each) for key, each in value.items()}
    return value.hex() if isinstance(value, bytes) else str(value)


def _texts(column: pa.ChunkedArray) -> pa.Array:
    return pa.array([None if each is None else _text(each) for each in _values(column)], pa.string())


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "|".join(map(_text, value))
    return value if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
