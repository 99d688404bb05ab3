import numpy as np
import pytest

from detector.catalogue import Catalogue
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.synthetic.conversations import Connection, arp_lookup, datagrams, ping
from redshank.synthetic.packets import Host
from redshank_core.flows import MISSING_FIELDS, Missing
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    GATEWAY,
    HOME,
    HOUR,
    LAPTOP,
    RULES,
    START,
    STRANGER,
    bundle,
    cut,
    final,
    joined,
    outside,
    sent_by,
    unanswered,
)
from tests.detector.controllers import PANEL, PLC, POLL, WRITE, visit
from tests.detector.policy.samples import POLICY, breaches, detector_with
from tests.detector.policy.traffic import fetch, lookup, midstream, parties

# START is a Thursday's 00:00 in UTC, and 01:00 in Oslo.
NOON = 11 * HOUR


@pytest.fixture
def judge(tmp_path):
    return lambda packets, policy=POLICY: breaches(packets, detector_with(tmp_path, policy))


def rule(text):
    return f'[[rule]]\nname = "A rule"\n{text}\n'


def test_a_forbidden_host_is_told_at_once_with_the_rule(judge):
    (incident,) = judge(visit(0, PANEL, POLL) + visit(1, LAPTOP, POLL) + visit(30, LAPTOP, POLL))
    assert incident.summary == (
        '192.168.1.42 reached 192.168.1.50 on tcp port 502, which breaks the rule "Only the panel talks to '
        'the PLCs": find out why, or allow it in the policy.'
    )
    assert (incident.severity, incident.outcome, incident.flow_count) == ("high", "succeeded", 2)


def test_an_attempt_and_a_ping_break_a_rule_too(judge):
    attempt, echo = judge(unanswered(START, LAPTOP, PLC, 22) + ping(START + 1, PANEL, PLC))
    assert (attempt.outcome, "tried to reach" in attempt.summary) == ("attempted", True)
    assert "192.168.1.51 reached 192.168.1.50 by icmp" in echo.summary


def test_operations_and_hours_add_up_over_entries(judge):
    assert judge(visit(NOON, PANEL, POLL, WRITE) + visit(0, PANEL, POLL)) == []
    (night,) = judge(visit(0, PANEL, POLL, WRITE))
    assert "with write operations outside the allowed hours" in night.summary


def test_operations_without_ports_allow_no_other_protocol(judge):
    policy = rule('allow = [{ operations = ["read"] }]')
    assert parties(judge(visit(0, PANEL, POLL) + fetch(5, "plc", PANEL, PLC), policy)) == [
        (PANEL.ip, PLC.ip, 80)
    ]


@pytest.mark.parametrize(
    ("hours", "allowed", "forbidden"),
    [
        ("22:00-06:00", [-2, 5.9], [-2.1, 6]),
        ("Sun 22:00-02:00", [94, 97], [0, 72, 98]),
        ("08:00-09:00 Asia/Kolkata", [2.5], [3.5, 8]),
        # In July the clocks are an hour further.
        ("08:00-09:00 Europe/Oslo", [7, 190 * 24 + 6], [6, 190 * 24 + 7]),
    ],
)
def test_hours(judge, hours, allowed, forbidden):
    clients = {hour: Host(f"192.168.2.{n + 1}") for n, hour in enumerate(allowed + forbidden)}
    packets = joined(visit(hour * HOUR, client) for hour, client in clients.items())
    found = judge(packets, rule(f'allow = [{{ hours = "{hours}" }}]'))
    assert [each.src_ip for each in found] == [clients[hour].ip for hour in forbidden]


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("vendor.example", 0),
        ("a.b.vendor.example", 0),
        ("evilvendor.example", 1),
        ("vendor.example.net", 1),
        (CLOUD.ip, 1),
    ],
)
def test_a_name_stands_for_all_below_it(judge, name, broken):
    assert len(judge(fetch(0, name))) == broken


def test_lookups_are_judged_by_each_question(judge):
    policy = rule('allow = [{ names = ["vendor.example"] }]')
    own = lookup(0, "a.vendor.example") + lookup(0.1, "b.vendor.example")
    assert judge(own, policy) == []
    (incident,) = judge(own + lookup(0.2, "c.example") + lookup(0.3, "d.example"), policy)
    assert incident.flow_count == 1


def test_facts_that_the_source_lacks_accuse_nobody(tmp_path):
    batch, detector = (
        metered(visit(0, PANEL, WRITE) + fetch(1, "evil.example")),
        detector_with(tmp_path, POLICY),
    )
    for group in (Missing.NAMES, Missing.OPERATIONS):
        batch.flows["missing"] |= group.value
        for field in MISSING_FIELDS[group]:
            batch.flows[field] = np.zeros((), batch.flows.dtype[field])
    assert breaches(batch, detector) == []
    assert "2 flows gives no names" in detector.warnings("lab")[0]


def test_answers_are_not_judged(judge):
    policy = rule('to = ["192.168.1.50"]')
    asked = fetch(0, "x", PLC, PANEL) + lookup(5, "a.example", PLC) + ping(START + 9, PLC, PANEL)
    pushed = Connection(START + 20, PLC, 50_000, PANEL, 60_000).open()
    for _ in range(4):
        pushed.wait(50).server("PA", b"news")
    assert judge(asked + pushed.packets, policy) == []
    assert judge(sent_by(asked, PANEL, GATEWAY), policy) == []


def test_midstream_flows_go_by_their_ports_or_must_break_either_way(judge):
    policy = rule('to = ["192.168.1.50"]')
    assert parties(judge(midstream(0, PLC, 502, LAPTOP, 50_000), policy)) == [(LAPTOP.ip, PLC.ip, 502)]
    assert judge(midstream(0, LAPTOP, 443, PLC, 50_000), policy) == []
    unclear = midstream(0, LAPTOP, 50_001, PLC, 50_000)
    assert judge(unclear, policy) == []
    assert len(judge(unclear, rule('from = "home"'))) == 1


def test_a_name_from_before_the_capture_is_not_held_against_a_flow(judge):
    assert judge(midstream(0, CAMERA, 50_000, CLOUD, 80)) == []
    assert len(judge(midstream(0, CAMERA, 50_000, CLOUD, 22))) == 1


def test_arp_and_broadcasts_break_only_a_rule_that_names_the_group(judge):
    group = Host("239.255.255.250", "01:00:5e:7f:ff:fa")
    packets = arp_lookup(START, LAPTOP, PLC) + datagrams(START + 1, LAPTOP, 50_000, group, 1900, b"M-SEARCH")
    packets += datagrams(START + 2, PLC, 50_001, LAPTOP, 50_000, b"here")
    assert judge(packets, rule("")) == []
    assert parties(judge(packets, rule('to = "239.0.0.0/8"'))) == [(LAPTOP.ip, group.ip, 1900)]


def test_ipv6(judge):
    policy = rule('to = "fd00::/64"\nallow = [{ from = "fd00::1-fd00::9" }]')
    packets = joined(visit(n, Host(f"fd00::{n:x}"), server=Host("fd00::50")) for n in (9, 10))
    assert parties(judge(packets + visit(3, LAPTOP), policy)) == [("fd00::a", "fd00::50", 502)]


def test_each_broken_rule_is_told_beside_other_detections(tmp_path):
    policy = POLICY + rule('from = "192.168.1.42"\nseverity = "low"')
    probes = joined(unanswered(START + port / 100, LAPTOP, PLC, port) for port in range(1, 300))
    found = final(detector_with(tmp_path, policy).process("lab", HOME, metered(probes)).incidents)
    assert sorted((each.kind, each.flow_count) for each in found) == [("policy", 299)] * 2 + [("scan", 299)]


def crowd():
    noise = joined(unanswered(START + n, outside(f"45.0.0.{n}"), PLC, 502) for n in range(1, 60))
    return noise + visit(100, LAPTOP, POLL) + fetch(120, "evil.example", server=STRANGER)


def test_a_crowd_shares_an_incident_and_buries_no_neighbour(judge):
    found = judge(crowd())
    assert len(found) == 5
    assert [len(each.sources) + each.more_sources for each in found if not each.src_ip] == [57]
    assert LAPTOP.ip in [each.src_ip for each in found]


def test_cuts_and_snapshots_change_nothing(tmp_path, judge):
    batch, told = metered(sorted(crowd())), []
    detector = detector_with(tmp_path, POLICY)
    for part in cut(batch, range(1, len(batch), 7)):
        told += detector.process("lab", HOME, part).incidents
        state, detector = detector.snapshot_segment("lab"), detector_with(tmp_path, POLICY)
        detector.restore_segment("lab", state)
    assert [each for each in final(told) if each.kind == "policy"] == judge(batch)


def test_an_edit_comes_into_force_and_a_bad_one_does_not(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text(POLICY)
    settings = DetectorSettings(policy=[path], layers=RULES)
    catalogue = Catalogue(detector=settings)
    detector = Detector(bundle(), settings, catalogue)
    for day, (text, broken) in enumerate(
        [(POLICY.replace("allow", "alow"), 1), (rule('to = "10.0.0.1"'), 0)]
    ):
        path.write_text(text)
        for _ in range(2):
            catalogue.operator_files.reload(wait=True)
        assert len(breaches(visit(day * 24 * HOUR, LAPTOP, POLL), detector)) == broken
