"""`redshank retrain` as an operator runs it, on a home in which `paper` takes much for an attack."""

import json
import os

import pytest

from redshank.synthetic.example import START, example_packets
from redshank.synthetic.packets import pcap
from tests.command import redshank


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The example every two hours. Only the third time has its scan and its flood."""
    packets = []
    for number in range(8):
        start = START + 7200 * number
        packets += [each for each in example_packets(start) if number == 2 or each.time < start + 119]
    path = tmp_path_factory.mktemp("home") / "home.pcap"
    path.write_bytes(pcap(packets))
    return path


@pytest.fixture
def run(tmp_path):
    settings = {
        "XDG_STATE_HOME": str(tmp_path),
        "REDSHANK_RETRAINER__EPOCHS": "2",
        "REDSHANK_DETECTOR__MODEL": "paper",
    }

    def command(*arguments, status=0):
        result = redshank(*arguments, cwd=tmp_path, env=os.environ | settings)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return command


def test_what_watch_has_seen_becomes_a_signed_candidate_in_shadow_with_no_key_given(run, home, tmp_path):
    run("watch", "--read", home, "--state-dir", "state")
    said = run("retrain", "--state-dir", "state", "-o", "better").stdout
    key = tmp_path / "redshank" / "models.key.pub"
    assert "has passed the gate" in said and "192.168.1.21 to " in said and f"--trust {key}" in said
    listed = json.loads(
        run("models", "list", "--state-dir", "state", "--trust", key, "--format", "json").stdout
    )
    assert listed["stage"] == "shadow" and listed["candidate"] == said.split()[0]
    assert "192.168" not in listed["releases"][0]["note"]
    run("models", "promote", listed["candidate"], "--state-dir", "state")
    run("scan", home, "--model", "better", "--verdicts", "verdicts.csv")
    # The flood's 4,000 flows are still flagged, and hardly any besides it and the scan.
    assert 3900 < sum(",Normal" not in row for row in (tmp_path / "verdicts.csv").open()) < 4300


def test_traffic_that_is_all_near_incidents_is_refused_with_the_cause_and_leaves_no_folder(run, tmp_path):
    (tmp_path / "attack.pcap").write_bytes(
        pcap(each for each in example_packets() if 220 < each.time - START < 228)
    )
    assert "near an incident" in run("retrain", "attack.pcap", status=2).stderr
    assert not (tmp_path / "site-model").exists()
