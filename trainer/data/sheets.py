"""CSV and Parquet files as blocks of named columns."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from redshank_core.compression import DAMAGE, compression_of, is_zip
from redshank_core.errors import InputError
from redshank_core.features import COLUMN
from trainer.data.columns import LABEL_COLUMNS, NSL_KDD_COLUMNS, RAW_COLUMNS, TON_IOT_COLUMNS, column_name

_BLOCK_ROWS = 4096
_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 20
_LONGEST_LINE = 65_536


@dataclass(frozen=True)
class Block:
    columns: dict[str, Sequence[Any]]
    # Each row's number as an editor or a spreadsheet shows it.
    row_numbers: Sequence[int]
    decimal_comma: bool = False


def read_blocks(path: Path) -> Iterator[Block]:
    with path.open("rb") as stream:
        magic = stream.read(8)
    if magic.startswith(b"PAR1"):
        yield from _parquet_blocks(path)
        return
    if is_zip(magic):
        raise InputError(
            "is a workbook, or another zip file without captures; save or unpack the table as CSV"
        )
    compression = compression_of(magic)
    try:
        unpacked: Any = compression.open(path) if compression else path.open("rb")
        with io.TextIOWrapper(unpacked, encoding="utf-8-sig", newline="") as text:
            yield from _csv_blocks(_lines(text))
    except UnicodeDecodeError as error:
        raise InputError("not text in UTF-8; save it as CSV UTF-8") from error
    except (EOFError, *DAMAGE, csv.Error) as error:
        raise InputError(f"cut short or damaged: {error}") from error


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"has a line of over {_LONGEST_LINE:,} characters")
        yield line


def _csv_blocks(lines: Iterator[str]) -> Iterator[Block]:
    top = list(itertools.islice(lines, _LINES_BEFORE_HEADER))
    names, separator, skipped = _find_header(top)
    reader = csv.reader(itertools.chain(top[skipped:], lines), delimiter=separator, skipinitialspace=True)
    records = ((reader.line_num + skipped, cells) for cells in reader if any(map(str.strip, cells)))
    while block := list(itertools.islice(records, _BLOCK_ROWS)):
        for number, cells in block:
            if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
                raise InputError(f"row {number} has {len(cells)} cells, not {len(names)}")
        numbers, table = zip(*block, strict=True)
        yield Block(dict(zip(names, zip(*table, strict=False), strict=False)), numbers, separator != ",")


def _find_header(top: list[str]) -> tuple[list[str], str, int]:
    """The column names, the separator, and how many lines come before the first row."""
    for number, line in enumerate(top):
        separator = max(_SEPARATORS, key=line.count)
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        while cells and not cells[-1].strip():
            cells.pop()
        if sum(column_name(cell) in {*COLUMN, *TON_IOT_COLUMNS.values()} for cell in cells) >= 3:
            return _column_names(cells), separator, number + 1
        if len(cells) == len(RAW_COLUMNS):
            return list(RAW_COLUMNS), separator, number
        if len(cells) == len(NSL_KDD_COLUMNS) and cells[-2][:1].isalpha() and cells[-1].strip().isdigit():
            return list(NSL_KDD_COLUMNS), separator, number
    if not "".join(top).strip():
        raise InputError("is empty")
    raise InputError(
        f"has no header that names the features, nor the {len(RAW_COLUMNS)} columns of a raw UNSW-NB15 file"
    )


def _column_names(header: Sequence[str]) -> list[str]:
    names = [column_name(cell) for cell in header]
    for name in (*COLUMN, *LABEL_COLUMNS):
        if names.count(name) > 1:
            raise InputError(f"has two columns named {name}")
    return names


def _parquet_blocks(path: Path) -> Iterator[Block]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def cells(column: pa.Array) -> Any:
        is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        return (
            column.to_numpy(zero_copy_only=False)
            if is_number and not column.null_count
            else column.to_pylist()
        )

    try:
        with pq.ParquetFile(path) as table:
            names = _column_names(table.schema_arrow.names)
            done = 0
            for batch in table.iter_batches(_BLOCK_ROWS, use_threads=False):
                columns = dict(zip(names, map(cells, batch.columns), strict=True))
                yield Block(columns, range(done + 1, done + 1 + len(batch)))
                done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"not a readable Parquet file: {error}") from error
