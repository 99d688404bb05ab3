import json
import socket

import pytest

from redshank_core.errors import InputError
from redshank_core.flows import concat
from redshank_core.vocabulary import Proto
from tests.redshank.history.builders import parts, result, rows, series, store
from tests.redshank.output.test_flows import asking, flow, named, written

COUNTS = {"src_byte_classes": [300, 0, 1, 2, 3, 4, 5, 1000], "dst_byte_pairs": range(64)}
FLOWS = concat(
    [
        named(b"=api.example", dst_byte_classes=[1] * 8, **COUNTS),
        asking(b"a.example", b"b.example"),
        flow("fe80::1", "fe80::2", proto=Proto.ICMP6, sport=128, dport=129, icmp_type=128),
    ]
)
FLOWS["spkts"] = 1, 2, 3


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    store(folder := tmp_path_factory.mktemp("sql") / "history", FLOWS, segment="007")
    (folder.parent / "secret.csv").write_text("secret\n42\n")
    (folder / "inside.csv").write_text("secret\n42\n")
    return folder


def test_the_columns_are_those_of_the_json_lines(folder):
    expected = map(json.loads, written("json", FLOWS).splitlines())
    for line, row in zip(expected, rows(folder, "FROM flows ORDER BY src_packets"), strict=True):
        assert {name: row[name] for name in line} == line
        assert (row["day"], row["segment"], row["duration"]) == ("2023-11-14", "007", 5)


def test_any_result_can_be_written_in_every_format(folder):
    query = """SELECT max(name) AS name, -sum(src_bytes) AS bytes, 1 AS bytes, 'nan'::DOUBLE AS odd,
        max(questions) AS asked, {'a': max("end" - start)} AS span,
        'infinity'::DATE > max(day) AS ok FROM flows;"""
    (row,) = rows(folder, query)
    assert list(row.values()) == ["=api.example", -297, 1, None, ["a.example", "b.example"], {"a": 5}, True]
    assert (
        result(folder, query, "csv")
        .splitlines()[1]
        .startswith(""""'=api.example","-297","1",,"a.example|b""")
    )
    table = result(
        folder, "SELECT src_packets AS packets, src_ip FROM flows ORDER BY 1 DESC LIMIT 1", "table"
    )
    assert table == "packets  src_ip\n      3  fe80::1\n"


def test_an_empty_history_has_the_table_too(tmp_path):
    store(tmp_path, series(0))
    assert rows(tmp_path, "SELECT count(*) AS flows FROM flows WHERE segment = 'a'") == [{"flows": 0}]
    assert result(tmp_path, "SELECT name FROM flows", "csv") == '"name"\n'


@pytest.mark.parametrize(
    "query",
    [
        "FROM '{above}/secret.csv'",
        "FROM read_text('{folder}/inside.csv')",
        "FROM read_text('{part}/../../../../secret.csv')",
        "FROM glob('{above}/*')",
        "FROM read_csv('http://127.0.0.1:{port}/a.csv')",
        "COPY (SELECT 1) TO '{part}' (USE_TMP_FILE false)",
        "COPY flows TO '{folder}/copy.csv'",
        "SELECT 1; COPY (SELECT 1) TO '{part}'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{part}'",
        "FROM query('COPY (SELECT 1) TO ''{part}''')",
        "FROM enable_logging(storage := 'file', storage_path := '{above}/log.csv')",
        "ATTACH '{above}/new.db'",
        "EXPORT DATABASE '{above}/export'",
        "INSTALL httpfs FROM 'http://127.0.0.1:{port}'",
        "LOAD httpfs",
        "SET enable_external_access = true",
        "PRAGMA threads = 1",
        "DROP VIEW flows",
        "FROM parts",
        "SELECT nothing FROM flows",
        "SELEKT 1",
        "SELECT src_ip::INTEGER FROM flows",
        "",
    ],
)
def test_a_query_reads_the_history_and_nothing_else(folder, query):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.parent.rglob("*")}

    before = contents()
    with socket.create_server(("127.0.0.1", 0)) as server:
        places = {"folder": folder, "above": folder.parent, "part": parts(folder)[0]}
        with pytest.raises(InputError):
            rows(folder, query.format(port=server.getsockname()[1], **places))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert contents() == before
