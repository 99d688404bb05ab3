"""One Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from redshank.history.columns import schema
from redshank_core.errors import InputError

# A part of so many flows is merged no further, and none has twice as many. That bounds everybody's memory.
FULL_ROWS = 131_072
_GROUP_ROWS = 32_768
_TIMES = ("start", "end", "released")


def encode(table: pa.Table) -> pa.Buffer:
    """A device's flows lie together, so that a question about it reads little, and they compress well."""
    order = pc.sort_indices(table.select(["src_ip"]), [("src_ip", "ascending")])
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        store_schema=False,
        write_statistics=[*_TIMES, "src_ip", "dest_ip"],
    ) as writer:
        for first in range(0, len(table), _GROUP_ROWS):
            writer.write_table(table.take(order[first : first + _GROUP_ROWS]))
    return sink.getvalue()


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Raises InputError for a file that is damaged."""
    with path.open("rb") as stream:
        try:
            yield pq.ParquetFile(stream, read_dictionary=["home_net"])
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"{path}: damaged, or not Redshank's; move it away ({error})") from error


def read(file: pq.ParquetFile, columns: Sequence[str] | None = None) -> pa.Table:
    table = file.read(columns or schema().names, use_threads=False)
    return table.cast(pa.schema(map(schema().field, table.column_names)))


def span(file: pq.ParquetFile, column: str) -> tuple[int, int]:
    """The least and the greatest of one of the times, from the footer."""
    footer = file.metadata
    place = file.reader.column_name_idx(column)
    groups = [footer.row_group(number).column(place).statistics for number in range(footer.num_row_groups)]
    if not groups or None in groups:
        return np.iinfo(np.int64).min, np.iinfo(np.int64).max
    return min(group.min_raw for group in groups), max(group.max_raw for group in groups)
