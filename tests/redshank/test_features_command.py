import csv
import gzip
import io
import json
import os
import signal
import subprocess
import sys

import pyarrow.parquet
import pytest

from redshank.synthetic.conversations import arp_lookup, ping
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from redshank_core.features import FEATURE_NAMES
from tests.command import redshank
from tests.sensors.builders import CAMERA, CAMERA6, HUB, HUB6, T0, zeek_row, zeek_tsv

COLUMNS = ["stime", "ltime", "srcip", "sport", "dstip", "dsport", "community_id", *FEATURE_NAMES]
SMALL = pcap(ping(T0 + 0.123456, CAMERA6, HUB6) + arp_lookup(T0 + 1, CAMERA, HUB))
COMMAND = [sys.executable, "-m", "redshank", "features", "-"]


def test_the_three_formats_hold_the_same_rows(tmp_path):
    as_csv = redshank("features", "-", stdin=gzip.compress(SMALL))
    as_json = redshank("features", "-", "--format", "JSONL", stdin=SMALL)
    redshank("features", "-", "-o", tmp_path / "flows.parquet", stdin=SMALL)
    rows = [json.loads(line) for line in as_json.stdout.splitlines()]
    assert rows == pyarrow.parquet.read_table(tmp_path / "flows.parquet").to_pylist()
    for row, cells in zip(rows, csv.DictReader(io.StringIO(as_csv.stdout)), strict=True):
        assert list(row) == list(cells) == COLUMNS
        assert row == {name: type(row[name])(cell) if cell else None for name, cell in cells.items()}
    assert [(row["stime"], row["srcip"], row["proto"]) for row in rows] == [
        (1_700_000_000.123456, CAMERA6.ip, "ipv6-icmp"),
        (1_700_000_001, CAMERA.ip, "arp"),
    ]
    assert as_csv.stderr.endswith("4 packets, 2 flows; nothing skipped.\n")


def test_a_missing_feature_is_an_empty_cell():
    (row,) = csv.DictReader(
        io.StringIO(redshank("features", "-", stdin=zeek_tsv([zeek_row(T0)]).encode()).stdout)
    )
    assert (row["sttl"], row["spkts"]) == ("", "6")


@pytest.mark.parametrize("content", [b"just some text", None], ids=["no capture", "absent"])
@pytest.mark.parametrize("command", ["features", "scan"])
def test_a_bad_file_gets_one_line_that_names_it(tmp_path, command, content):
    (tmp_path / "good.pcap").write_bytes(SMALL)
    if content is not None:
        (tmp_path / "bad.pcap").write_bytes(content)
    result = redshank(command, tmp_path / "good.pcap", tmp_path / "bad.pcap")
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert "bad.pcap" in result.stderr


def test_a_cut_capture_is_read_with_a_warning():
    result = redshank("features", "-", stdin=SMALL[:-3])
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 3)
    assert "warning: standard input is cut short; read the 3 packets" in result.stderr


def test_damage_keeps_what_was_read_and_exits_2():
    result = redshank("features", "-", stdin=SMALL + b"\xee" * 99)
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 3)


def test_the_outputs_ending_chooses_format_and_gzip(tmp_path):
    redshank("features", "-", "-o", tmp_path / "flows.JSON.gz", stdin=SMALL)
    assert (
        json.loads(gzip.decompress((tmp_path / "flows.JSON.gz").read_bytes()).splitlines()[1])["proto"]
        == "arp"
    )


def test_a_capture_is_never_overwritten(tmp_path):
    (tmp_path / "a.pcap").write_bytes(SMALL)
    assert redshank("features", tmp_path / "a.pcap", "-o", tmp_path / "a.pcap").returncode == 2
    assert redshank("scan", "--verdicts", tmp_path / "a.pcap", "-", stdin=SMALL).returncode == 2
    assert (tmp_path / "a.pcap").read_bytes() == SMALL


def test_a_full_disk_is_one_line():
    result = redshank("features", "-", "-o", "/dev/full", stdin=SMALL)
    assert result.returncode == 2
    assert "No space left" in result.stderr.splitlines()[-1]


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        COMMAND, input=pcap(example_packets()), stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert result.returncode == 128 + signal.SIGPIPE
    assert b"Error" not in result.stderr


def test_ctrl_c_leaves_no_file(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "-o", tmp_path / "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        # Far more than a pipe holds, so the command is reading by the time that this returns.
        process.stdin.write(pcap(example_packets()) * 8)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 128 + signal.SIGINT
        assert b"Traceback" not in process.stderr.read()
    assert list(tmp_path.iterdir()) == []
