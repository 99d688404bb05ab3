import json
import resource

import pytest

from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from tests.command import redshank
from tests.redshank.history.builders import parts


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    (path := tmp_path_factory.mktemp("capture") / "example.pcap").write_bytes(pcap(example_packets()))
    return path


def test_a_scan_goes_on_with_a_full_disk_and_a_history_gives_what_its_capture_gives(capture, tmp_path):
    scan = ("scan", capture, "--format", "json", "--history")
    first = redshank(*scan, folder := tmp_path / "history")
    assert first.returncode == 0, first.stderr
    direct, stored = (
        redshank("flows", *source, "--format", "json") for source in ([capture], ["--history", folder])
    )
    flows = direct.stdout.splitlines()
    assert sorted(stored.stdout.splitlines()) == sorted(flows)
    assert f"Stored {len(flows):,} flows" in first.stderr and stored.stderr == f"{len(flows):,} flows.\n"

    assert f"Stored 0 flows in {folder}; it had {len(flows):,} already." in redshank(*scan, folder).stderr
    query = ("--sql", "SELECT count(*) AS flows FROM flows", "-o", tmp_path / "count.json")
    assert redshank("flows", "--history", folder, *query).returncode == 0
    assert json.loads((tmp_path / "count.json").read_text()) == {"flows": len(flows)}

    full = redshank(
        *scan, tmp_path / "full", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    )
    assert full.stdout == first.stdout != ""
    assert full.returncode == 2 and f"the disk is full; {len(flows):,} flows not stored" in full.stderr
    assert not parts(tmp_path / "full")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("--history", "none"), "none: no such folder"),
        (("--history", "."), "not a history"),
        (("a.pcap", "--history", "."), "either files, or --history"),
        (("a.pcap", "--sql", "SELECT 1"), "--sql needs --history"),
        (("--history", ".", "--sql", "SELECT 1", "--port", 1), "--sql takes no filters"),
        (("--history", ".", "-o", "_history.json"), "lies in the history"),
    ],
)
def test_mistakes_are_named(tmp_path, arguments, reason):
    result = redshank("flows", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "") and reason in result.stderr
    assert not list(tmp_path.iterdir())
