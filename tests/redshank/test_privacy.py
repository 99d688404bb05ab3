"""No secret is in anything that a command writes. The system tests have the topics and the spool."""

import json
import os

import pytest

from redshank.output.formats import LINE_FORMATS
from redshank.output.incident_table import print_incident_table
from redshank.synthetic.packets import pcap
from redshank_core.incident import Incident
from tests.command import redshank
from tests.marked import NAME, SECRET, holds, marked_packets
from tests.sensors.content.builders import inspected

CAPTURE = pcap(marked_packets())
WITHOUT_NAMES = os.environ | {"REDSHANK_SENSOR__NAMES": "false"}
ATTACKS = {"brute_force", "exploit", "download", "shell", "mining", "beacon", "control"}


def test_the_flows_are_the_same_whatever_the_secrets_are():
    """So they hold no hash of one either, and no value as a number. This one has the same byte classes."""
    flows, others = inspected(marked_packets()), inspected(marked_packets(b"XkVmzrtw17"))
    assert holds(CAPTURE, SECRET)
    assert [name for name in flows.dtype.names if (flows[name] != others[name]).any()] == []


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_flows_shows_names_and_no_secret(form):
    result = redshank("flows", "-", "--format", form, stdin=CAPTURE)
    assert holds(result.stdout, NAME)
    assert not holds(result.stdout + result.stderr, SECRET)


def test_flows_shows_no_name_when_names_stay_at_home():
    result = redshank("flows", "-", "--format", "json", stdin=CAPTURE, env=WITHOUT_NAMES)
    flows = list(map(json.loads, result.stdout.splitlines()))
    assert {tuple(flow["missing"]) for flow in flows} == {("names", "identity")}
    assert not holds(result.stdout + result.stderr, NAME)


@pytest.mark.parametrize("names", [True, False])
def test_scan_writes_no_secret(tmp_path, capsys, names):
    files = {flag: tmp_path / flag[2:] for flag in ("--report", "--verdicts", "--save-baselines")}
    flags = [part for each in files.items() for part in each]
    result = redshank(
        "scan", "-", "--format", "json", *flags, stdin=CAPTURE, env=None if names else WITHOUT_NAMES
    )
    incidents = list(map(Incident.model_validate_json, result.stdout.splitlines()))
    assert {each.kind for each in incidents} >= ATTACKS
    print_incident_table(incidents)
    outputs = [result.stderr, capsys.readouterr().out, *(path.read_bytes() for path in files.values())]
    outputs += ["".join(map(line, incidents)) for line in LINE_FORMATS.values()]
    assert not any(holds(output, SECRET) for output in outputs)
    assert any(holds(output, NAME) for output in outputs) == names
    assert (
        holds(files["--report"].read_bytes(), NAME)
        == holds(files["--save-baselines"].read_bytes(), NAME)
        == names
    )
