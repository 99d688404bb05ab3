"""`redshank retrain` as an operator runs it, on a home in which `paper` takes much for an attack."""

import json
import os
import re

import pytest

from redshank.synthetic.example import START, example_packets
from redshank.synthetic.packets import pcap
from tests.command import redshank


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


def test_what_watch_has_seen_becomes_a_signed_candidate_in_shadow_with_no_key_given(run, data, tmp_path):
    run("watch", "--read", data / "home", "--state-dir", "state")
    said = run("retrain", "--state-dir", "state", "-o", "better").stdout
    key = tmp_path / "redshank" / "models.key.pub"
    assert "has passed the gate" in said and " flagged before, " in said and f"--trust {key}" in said
    after, before = (
        int(each.replace(",", "")) for each in re.search(r"it flags (\S+); \S+ flags (\S+)\.", said).groups()
    )
    assert 10 * after < before, said
    listed = json.loads(
        run("models", "list", "--state-dir", "state", "--trust", key, "--format", "json").stdout
    )
    assert listed["stage"] == "shadow" and listed["candidate"] == said.split()[0]
    assert "flagged before" not in listed["releases"][0]["note"]
    run("models", "promote", listed["candidate"], "--state-dir", "state")
    (tmp_path / "example.pcap").write_bytes(pcap(example_packets()))
    found = run("scan", "example.pcap", "--model", "better", "--format", "json").stdout.splitlines()
    assert {(each["kind"], each["model_version"]) for each in map(json.loads, found)} == {
        (kind, listed["candidate"]) for kind in ("scan", "flood")
    }


def test_traffic_that_is_all_near_incidents_is_refused_with_the_cause_and_leaves_no_folder(run, tmp_path):
    (tmp_path / "attack.pcap").write_bytes(
        pcap(each for each in example_packets() if 220 < each.time - START < 228)
    )
    assert "near an incident" in run("retrain", "attack.pcap", status=2).stderr
    assert not (tmp_path / "site-model").exists()
