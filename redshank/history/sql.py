"""A person's own query, on a table `flows` that has the columns of `redshank flows --format json`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from redshank.history.columns import BYTE_COUNTS, schema
from redshank.history.database import database, table_of, tables_of
from redshank.history.folder import Folder, Part
from redshank.history.records import records_of
from redshank.output.flow_facts import community_id_texts
from redshank_core.errors import InputError

_ENDS = ("proto_number", "src_ip", "src_port", "dest_ip", "dest_port", "icmp_ports")


@contextmanager
def run_sql(folder: Path, query: str) -> Iterator[Iterator[pa.Table]]:
    """Raises InputError."""
    with Folder(folder).reading() as parts, database(parts) as connection:
        # The parts may be opened, so it is this that keeps COPY from writing over one.
        statements = connection.extract_statements(query)
        if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
            raise InputError("--sql takes one SELECT, such as: SELECT src_ip, name FROM flows")
        _make_view(connection, parts)
        yield tables_of(connection.sql(query))


def _make_view(connection: duckdb.DuckDBPyConnection, parts: list[Part]) -> None:
    if parts:
        stored = table_of(parts)
    else:
        connection.register("nothing_stored", schema().empty_table())
        stored = "(SELECT *, NULL::DATE AS day, NULL::VARCHAR AS segment FROM nothing_stored)"
    ends = duckdb.struct_type({name: "VARCHAR" if _is_text(name) else "UINTEGER" for name in _ENDS})
    connection.create_function(
        "community_id_of",
        _community_ids,
        [ends],
        "VARCHAR",
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
    )
    columns = [
        *("day", "segment", *(f'"{name}"' for name in schema().names if name != "byte_counts")),
        'epoch("end" - start) AS duration',
        f"community_id_of(struct_pack({', '.join(_ENDS)})) AS community_id",
        *_byte_counts(),
    ]
    connection.execute(f"CREATE VIEW flows AS SELECT {', '.join(columns)} FROM {stored}")


def _is_text(column: str) -> bool:
    return schema().field(column).type == pa.string()


def _community_ids(ends: pa.ChunkedArray) -> pa.Array:
    return community_id_texts(records_of(pa.Table.from_struct_array(ends)))


def _byte_counts() -> Iterator[str]:
    """Each list in the blob, whose numbers are little-endian."""
    for name, (field, offset, *_) in (BYTE_COUNTS.fields or {}).items():
        size = field.base.itemsize
        digits = " || ".join(
            f"hex(byte_counts[place + {byte} : place + {byte}])" for byte in range(size, 0, -1)
        )
        places = f"range({offset}, {offset + field.itemsize}, {size})"
        counts = f"list_transform({places}, lambda place: ('0x' || {digits})::INTEGER)"
        yield f"if(octet_length(byte_counts) > 0, {counts}, []) AS {name.replace('dst_', 'dest_')}"
