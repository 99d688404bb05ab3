import json
import subprocess
import sys

import pytest

import redshank
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from tests import command


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("api") / "example.pcap"
    path.write_bytes(pcap(example_packets()))
    return path


def test_scan_gives_what_the_command_prints(capture):
    printed = command.redshank("scan", capture, "--segment", "attic", "--format", "json").stdout
    incidents = redshank.scan(capture, segment="attic")
    assert [each.kind for each in incidents] == [redshank.Kind.SCAN, redshank.Kind.FLOOD]
    assert [each.model_dump(mode="json") for each in incidents] == list(map(json.loads, printed.splitlines()))


def test_scan_warns_and_raises(capture):
    with pytest.warns(UserWarning, match="home networks match only 0"):
        redshank.scan(capture, home_net="10.0.0.0/8")
    with pytest.raises(redshank.InputError, match="absent"):
        redshank.scan(capture.with_name("absent.pcap"))


def test_importing_the_package_loads_nothing():
    check = "import sys, redshank; assert not {'pydantic', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("outputs", [("--report", "example.pcap"), ("--report", "a", "--verdicts", "a")])
def test_a_report_overwrites_neither_an_input_nor_another_output(capture, outputs):
    before = capture.read_bytes()
    assert command.redshank("scan", capture, *outputs, cwd=capture.parent).returncode == 2
    assert capture.read_bytes() == before
