"""The same files in a real object store, and in ClickHouse."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import duckdb
import pyarrow.dataset
import pyarrow.fs
import pytest

from benchmarks.deployment import free_port
from redshank_core.flows import concat
from tests.conftest import ROOT
from tests.redshank.forward.receivers import eventually, serving
from tests.redshank.history.builders import found, lines, rows, series, store
from tests.redshank.output.test_flows import asking, named
from tests.tools import tool

FLOWS = concat([named(b"api.example"), asking(b"a.example", b"b.example"), series(500, 600, first=1)])
QUERY = """SELECT segment, src_ip, count(*) AS flows, sum(src_bytes) AS bytes, max(name) AS name,
    max(questions) AS questions, count(DISTINCT day) AS days FROM {} GROUP BY segment, src_ip ORDER BY 1, 2"""
KEY, SECRET = "test-key", "test-secret"
CHDB = ROOT / "build" / "chdb"
CLICKHOUSE = "import chdb, sys; print(chdb.query(sys.argv[1], 'JSONEachRow'))"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    # No client may look for a cloud's credentials.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for segment in ("hall", "yard"):
        store(tmp_path / "history", FLOWS, segment=segment)
    return tmp_path / "history"


@pytest.fixture
def endpoint(tmp_path):
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [user]}))
    (tmp_path / "weed").mkdir()
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    flags = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "s3.port.iceberg": 0,
    }
    flags |= {"dir": tmp_path / "weed", "s3.config": tmp_path / "s3.json", "master.volumeSizeLimitMB": 16}
    command = [tool("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with serving(command, tmp_path / "weed.log", ports["s3.port"]):
        yield f"http://127.0.0.1:{ports['s3.port']}"


def clickhouse(table):
    if not CHDB.is_dir():
        pytest.skip("this needs chdb, which scripts/test installs")
    command = [sys.executable, "-c", CLICKHOUSE, QUERY.format(table)]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(CHDB)}, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.strip().splitlines()))


def test_clickhouse_reads_the_folder(folder):
    assert clickhouse(f"file('{folder}/**/*.parquet')") == rows(folder, QUERY.format("flows"))


def test_the_same_files_work_from_an_object_store(folder, endpoint, tmp_path):
    s3 = pyarrow.fs.S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        region="us-east-1",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )

    def uploaded():
        with suppress(OSError):
            s3.create_dir("flows")
            for path in filter(os.path.isfile, folder.rglob("*")):
                pyarrow.fs.copy_files(path, f"flows/{path.relative_to(folder)}", destination_filesystem=s3)
            return True

    eventually(uploaded)
    expected = rows(folder, QUERY.format("flows"))
    assert len(expected) == 14
    assert clickhouse(f"s3('{endpoint}/flows/**/*.parquet', '{KEY}', '{SECRET}')") == expected
    with duckdb.connect() as connection:
        connection.register("flows", pyarrow.dataset.dataset("flows", filesystem=s3, partitioning="hive"))
        assert connection.sql(QUERY.format("flows")).to_arrow_table().to_pylist() == expected
    (copy := tmp_path / "copy").mkdir()
    pyarrow.fs.copy_files("flows", str(copy), source_filesystem=s3)
    assert lines(found(copy)) == lines(concat([FLOWS, FLOWS]))
