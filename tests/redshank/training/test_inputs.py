import bz2
import gzip
import lzma
import re
import zipfile

import numpy as np
import pytest

from redshank.synthetic.conversations import Connection
from redshank.synthetic.packets import Host, pcap
from redshank.training.generated import generated_parts
from redshank.training.inputs import read_rows
from redshank_core.compression import zstd
from redshank_core.errors import InputError
from redshank_core.features import COLUMN
from tests.sensors.builders import write, zipped
from tests.trainer.builders import csv_text, records

START = 1_700_000_000
CAMERA, CLOUD, INTRUDER = Host("192.168.1.5"), Host("203.0.113.9"), Host("192.168.1.66")


@pytest.fixture
def folder(tmp_path):
    """The camera calls its cloud every second for 10 s; from second 20 the intruder probes it as often."""
    calls = [Connection(START + n, CAMERA, 40000 + n, CLOUD, 443).open().close() for n in range(10)]
    probes = [Connection(START + 20 + n, INTRUDER, 50000, CAMERA, 20 + n).refused() for n in range(10)]
    content = pcap(packet for each in calls + probes for packet in each.packets)
    (tmp_path / "mixed.pcap").write_bytes(content)
    (tmp_path / "mixed.pcap.gz").write_bytes(gzip.compress(content))
    return tmp_path


def counts(folder, text):
    (folder / "labels.toml").write_text(f'[[capture]]\nfiles = "*.pcap"\n{text}')
    return read_rows([folder / "labels.toml"], print).sources[0].counts


@pytest.mark.parametrize(
    ("conditions", "matched"),
    [
        ('src = "192.168.1.66"', 10),
        ('dst = ["192.168.0.0/16", "fd00::/8"], proto = "TCP"', 10),
        ('host = "192.168.1.66", port = [22, 23]', 2),
        ("start = 21.5, end = 25", 4),
        ("start = 2023-11-14T23:13:47+01:00", 3),
    ],
)
def test_a_rule_labels_the_flows_that_meet_it(folder, conditions, matched):
    found = counts(folder, f'label = "benign"\nrule = [{{label = "reconnaissance", {conditions}}}]')
    assert found == {"Normal": 20 - matched, "Reconnaissance": matched}


def test_the_first_rule_wins_and_unlabelled_flows_are_left_out(folder):
    assert counts(
        folder, 'rule = [{label = "ignore", port = 22}, {label = "DoS", src = "192.168.1.66"}]'
    ) == {"DoS": 9}


def test_an_idle_ignore_rule_and_a_cut_capture_are_noted(folder, capsys):
    (folder / "mixed.pcap").write_bytes((folder / "mixed.pcap").read_bytes()[:-5])
    counts(folder, 'label = "benign"\nrule = [{label = "ignore", src = "192.168.1.67"}]')
    cut, idle = capsys.readouterr().out.splitlines()
    assert "mixed.pcap" in cut
    assert "rule 1 matches no flow" in idle


def test_a_sample_limits_each_class(folder):
    assert counts(folder, 'label = "benign"\nsample = 3\nrule = [{label = "DoS", port = 22}]') == {
        "Normal": 3,
        "DoS": 1,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('label = "evil"', "capture 1 label: unknown category 'evil'"),
        ('rule = [{label = "DoS", source = "10.0.0.1"}]', "capture 1 rule 1 source: unknown key"),
        ('rule = [{label = "DoS", src = "10.0.0"}]', "capture 1 rule 1 src: '10.0.0'"),
        ('rule = [{label = "DoS", start = 2023-11-14T22:13:47}]', "timezone"),
        ('label = "benign"\nrule = [{label = "DoS", src = "10.0.0.1"}]', "rule 1 matches no flow"),
        ('label = "benign"\n[[capture]]\nfiles = "lost.pcap"\nlabel = "benign"', "no file matches"),
        ("", "neither a label nor a rule"),
        ("label = benign", "not valid TOML"),
    ],
)
def test_a_bad_label_file_is_named_with_its_cause(folder, text, message):
    with pytest.raises(InputError, match=r"labels\.toml: .*" + re.escape(message)):
        counts(folder, text)


def test_an_empty_label_file_says_what_it_lacks(tmp_path):
    (tmp_path / "labels.toml").touch()
    with pytest.raises(InputError, match=re.escape("no [[capture]] entry")):
        read_rows([tmp_path / "labels.toml"], print)


def test_tables_and_captures_mix(folder):
    (folder / "rows.csv").write_text(csv_text(records(30)))
    paths = [folder / "rows.csv", folder / "mixed.pcap.gz"]
    with pytest.raises(InputError, match="--label benign"):
        read_rows(paths, print)
    rows = read_rows(paths, print, "Benign")
    assert rows.category[:30].any()
    assert rows.category[30:].tolist() == [0] * 20


def test_generated_traffic_repeats_and_every_scene_gives_rows():
    first, again = (list(generated_parts(range(13))) for _ in range(2))
    assert all(np.array_equal(a.values, b.values) for a, b in zip(first, again, strict=True))
    assert all(len(part.values) and np.isfinite(part.values).all() for part in first)
    assert {(part.source.labels, part.generated) for part in first} == {("model-labelled", True)}


def test_generated_traffic_has_idle_devices_that_repeat_one_flow_for_hours():
    benign = np.concatenate([part.values[part.category == 0] for part in generated_parts(range(13))])
    among_last_100, in_the_same_second = benign[:, COLUMN["ct_srv_src"]], benign[:, COLUMN["ct_src_ltm"]]
    assert np.mean((among_last_100 > 30) & (in_the_same_second == 1)) > 0.02


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('label = "benign"\n[[capture]]\nfiles = "mixed.pcap"\nlabel = "DoS"', "mixed.pcap is named 2 times"),
        ('rule = [{ label = "DoS", src = [] }]', "src: the list is empty"),
        ('rule = [{ label = "DoS", start = 12:03:40 }]', "start: a time needs its date"),
    ],
)
def test_a_label_file_that_would_mislabel_is_refused(folder, text, message):
    with pytest.raises(InputError, match=message):
        counts(folder, text)


def test_patterns_of_one_entry_may_overlap(folder):
    (folder / "labels.toml").write_text('[[capture]]\nfiles = ["*.pcap", "mixed.pcap"]\nlabel = "benign"')
    assert len(read_rows([folder / "labels.toml"], print)) == 20


def test_a_workbook_is_named_as_one(folder):
    with zipfile.ZipFile(folder / "flows.xlsx", "w") as workbook:
        workbook.writestr("sheet.xml", "")
    with pytest.raises(InputError, match="is a workbook"):
        read_rows([folder / "flows.xlsx"], print)


def test_packed_captures_tables_and_folders_are_read(folder):
    capture = (folder / "mixed.pcap").read_bytes()
    files = {
        "a.xz": lzma.compress(capture),
        "b.zip": zipped({"in/a": capture}),
        "c/d/e": zstd.compress(capture),
    }
    write(folder, files | {"table.csv.bz2": bz2.compress(csv_text(records(20)).encode())})
    for name in ("a.xz", "b.zip", "c", "table.csv.bz2"):
        assert sum(read_rows([folder / name], print, "benign").sources[0].counts.values()) == 20
