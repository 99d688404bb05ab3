import json
import subprocess
import time
from datetime import timedelta

import pytest

from redshank.blocklist import as_nftables, as_plain, blocklist
from redshank.forward.health import HealthEvents
from redshank.synthetic.packets import pcap
from redshank_core.addresses import Networks
from redshank_core.feedback import actions
from redshank_core.feedback.suppression import Suppressor
from redshank_core.feedback.topic import send_action
from redshank_core.incident import Response
from redshank_core.kafka.alerts import alert_message
from redshank_core.kafka.local import LocalTopics
from redshank_core.kafka.problems import Problem
from tests.command import redshank
from tests.detector.builders import CAMERA, STRANGER, call, detect, outside
from tests.detector.test_response import guessing
from tests.tools import tool

DAY = timedelta(days=1)


@pytest.fixture(scope="module")
def attack():
    return detect(guessing(int(time.time()) - 600, STRANGER))[0]


def saying(incident, name="other", **response):
    return incident.model_copy(update={"id": name, "response": Response(**response)})


def mark(incident, *, attack):
    ends = incident.model_dump(include={"segment", "kind", "src_ip", "dest_ip"})
    return actions.make(actions.Mark, incident=incident.id, port=None, attack=attack, by="me", **ends)


def listed(*incidents, feedback=(), allow=(), after=timedelta(), **more):
    now = incidents[0].last_seen + after
    blocks, _ = blocklist(incidents, Suppressor(feedback), Networks(allow), now, DAY, **more)
    return [str(each.address) for each in blocks]


def test_an_address_expires(attack):
    assert listed(attack, after=DAY * 0.99) == listed(attack, after=9 * DAY, from_now=True) == [STRANGER.ip]
    assert not listed(attack, after=DAY)


def test_one_reason_against_an_address_is_enough(attack):
    twin = saying(attack, block=(STRANGER.ip,))
    assert not listed(attack, saying(attack, shared=(STRANGER.ip,)))
    assert not listed(attack, twin.model_copy(update={"suppressed_by": "rule"}))
    assert not listed(attack, twin, feedback=[mark(attack, attack=False)])
    assert not listed(attack, allow=["185.10.0.0/16"])
    assert not listed(saying(attack, block=("10.9.0.1", "fe80::1", "127.0.0.1", "0x0001/0x0002")))


def test_a_suspect_is_listed_once_confirmed(attack):
    suspect = saying(attack, block_if_confirmed=(STRANGER.ip,))
    assert (listed(suspect), listed(suspect, feedback=[mark(suspect, attack=True)])) == ([], [STRANGER.ip])


@pytest.mark.parametrize("addresses", [(), (STRANGER.ip, "2001:db8::1", "2001:db8::2%}; flush ruleset")])
def test_nft_loads_it_twice_and_keeps_the_operators_chain(attack, tmp_path, addresses):
    now, hostile = attack.last_seen, saying(attack, "x\n192.0.2.1", block=addresses)
    blocks, _ = blocklist([hostile], Suppressor(), Networks(()), now, 90 * DAY)
    assert sum(not line.startswith("#") for line in "\n".join(as_plain(blocks)).splitlines()) == len(
        addresses
    )
    (tmp_path / "sets").write_text("\n".join(as_nftables(blocks, now)) + "\n")
    script = """"$0" -c -f sets && "$0" -f sets && "$0" 'add chain inet redshank mine' &&
        "$0" 'add rule inet redshank mine ip saddr @blocked_v4 drop' && "$0" -f sets && "$0" list ruleset"""
    # In a network namespace of its own, so that this machine's firewall is not touched.
    command = [tool("unshare"), "--map-root-user", "--net", "sh", "-c", script, tool("nft")]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert (result.stdout.count("timeout 90d"), "@blocked_v4 drop" in result.stdout) == (len(addresses), True)


def test_from_a_scan_a_pipe_and_the_history(tmp_path):
    now, server = int(time.time()) - 600, outside("185.10.20.31")
    (tmp_path / "a.pcap").write_bytes(pcap(sorted(guessing(now, STRANGER) + call(now, CAMERA, server))))
    (tmp_path / "list").write_text(f"{server.ip}\nnonsense\n")
    scan = redshank(
        "scan", "a.pcap", "--intel", "list", "--history", "past", "--format", "json", cwd=tmp_path
    )
    assert "list: 1 indicator, 1 line skipped" in scan.stderr
    result = redshank("alerts", "blocklist", "-", stdin=scan.stdout.encode())
    assert result.stdout.splitlines()[1::2] == [STRANGER.ip, server.ip]
    past = redshank("intel", "list", "--history", "past", "--format", "json", cwd=tmp_path)
    (found,) = (each for each in map(json.loads, scan.stdout.splitlines()) if each["kind"] == "intel")
    assert [(each["summary"], each["response"]) for each in map(json.loads, past.stdout.splitlines())] == [
        (found["summary"], found["response"])
    ]
    result = redshank("alerts", "blocklist", "-", stdin=scan.stdout.encode() + b"{}\n")
    assert (result.returncode, result.stdout, "-, line " in result.stderr) == (2, "", True)


def test_a_file_of_the_forwarder_has_health_events_too(attack):
    (event,) = HealthEvents(0).update([Problem(kind="silent", subject="sensor hall", text="is silent")], 0)
    lines = "\n".join(each.model_dump_json() for each in (event, attack))
    assert redshank("alerts", "blocklist", "-", stdin=lines.encode()).stdout.splitlines()[1:] == [STRANGER.ip]


def test_feedback_on_the_topics_counts_at_once(attack, tmp_path):
    topics = LocalTopics(tmp_path, "redshank", create=True)
    topics.send([alert_message(attack, "origin")])
    assert STRANGER.ip in redshank("alerts", "blocklist", "--state-dir", tmp_path).stdout
    send_action(topics, mark(attack, attack=False))
    result = redshank("alerts", "blocklist", "--state-dir", tmp_path)
    assert (result.returncode, result.stdout, "1 left out" in result.stderr) == (0, "", True)
