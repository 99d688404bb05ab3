"""Marks and suppressions act on running detectors, and on `scan`."""

import json

import numpy as np

from redshank.synthetic.packets import pcap
from redshank_core.features import COLUMN
from redshank_core.feedback.topic import read_feedback
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from simulation.attacks import beacon
from tests.command import redshank
from tests.detector.builders import CAMERA, DAY, LATER, START, STRANGER, polling
from tests.system.system import Feed, scan


def alerts(system, *arguments):
    result = system.run("alerts", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def act(system, detector, *arguments):
    """Give feedback, and wait until the detector has it."""
    name, end = alerts(system, *arguments), system.cluster.ends(Topic.FEEDBACK, [0])[0]
    system.until(lambda: end in [event["offset"] for event in detector.events("feedback applied")])
    return name


def hidden(system):
    lines = alerts(system, "tail", "--suppressed", "--from-start", "--no-follow", "--format", "json")
    return [json.loads(line) for line in lines.splitlines()]


def test_a_suppression_hides_an_incident_through_a_crash_until_it_is_undone(system, traffic, tmp_path):
    system.create_topics()
    system.send(Outgoing(Topic.FEEDBACK, "junk", b"{not json"))
    rule = alerts(
        system, "suppress", "--src", "192.168.1.40", "--kind", "scan", "--port", 23, "--until", "never"
    )
    _, detector = system.start_workers()
    feed = Feed(system, "home", traffic.path)
    system.advance(feed, "home", 0.3)
    detector.kill()
    detector = system.start("detector")
    system.advance(feed, "home", 0.6)
    system.until(lambda: system.records(Topic.SUPPRESSED) and system.revisions("home"))
    assert {(each["kind"], each["suppressed_by"]) for each in hidden(system)} == {("scan", rule)}
    assert "scan" not in {each["kind"] for each in system.revisions("home")}

    (tmp_path / "log.jsonl").write_text(alerts(system, "log", "--format", "json"))
    scanned = redshank("scan", traffic.short, "--feedback", tmp_path / "log.jsonl", "--format", "json")
    assert [json.loads(line)["kind"] for line in scanned.stdout.splitlines()] == ["flood"]

    act(system, detector, "undo", rule, "--by", "bob")
    flood = next(each["id"] for each in system.revisions("home") if each["kind"] == "flood")
    act(system, detector, "mark", flood[:10], "TRUE")
    feed.finish()
    system.agrees_with_scan("home", traffic.path)
    _, undone, confirmed = read_feedback(system.cluster)
    assert (undone.by, undone.target, confirmed.incident, confirmed.category) == ("bob", rule, flood, "DoS")
    assert len(confirmed.examples) > 100 and np.all(confirmed.values[:, COLUMN["dpkts"]] == 0)
    assert "withdrawn" in alerts(system, "log")
    for arguments, cause in (
        (("nothing", "true"), "no incidents"),
        ((flood, "false", "--accept"), "has closed"),
    ):
        refused = system.run("alerts", "mark", *arguments)
        assert (refused.returncode, cause in refused.stderr) == (2, True)


def test_a_false_mark_that_is_accepted_closes_the_incident_for_good(system, tmp_path):
    packets = polling(CAMERA, end=START + 12 * DAY) + beacon(
        LATER, CAMERA, STRANGER, 4444, period=1800, count=500
    )
    capture = tmp_path / "camera.pcap"
    capture.write_bytes(pcap(sorted(packets)))
    system.create_topics()
    _, detector = system.start_workers()
    feed = Feed(system, "home", capture)
    feed.up_to(0.3)
    (name,) = system.until(lambda: system.incidents("home"))
    action = act(system, detector, "mark", name, "false", "--accept")
    feed.finish()
    system.wait_for_end("home", scan("home", capture)[1])
    system.until(lambda: system.incidents("home")[name]["status"] == "closed")
    (last,) = system.incidents("home").values()
    assert last["suppressed_by"] == action
    assert last["flow_count"] < scan("home", capture)[0][name]["flow_count"] / 2
    assert read_feedback(system.cluster)[0].examples
