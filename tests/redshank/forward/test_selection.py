import pytest

from redshank.forward.health import HealthEvents
from redshank.forward.selection import Selection
from redshank.forward.settings import Destination
from redshank.settings import load_settings
from redshank_core.errors import InputError
from redshank_core.kafka.problems import Problem
from tests.redshank.builders import health_event, incident

LIFE = [
    ("open", "low", "new_behaviour"),
    ("updated", "low", "new_behaviour"),
    ("updated", "medium", "new_behaviour"),
    ("updated", "medium", "beacon"),
    ("updated", "low", "beacon"),
    ("updated", "medium", "beacon"),
    ("updated", "high", "beacon"),
    ("closed", "medium", "beacon"),
]
SILENT = Problem(kind="silent", subject="sensor pi on hall", text="not heard", segment="hall")


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({}, [0, 2, 3, 6]),
        ({"min_severity": "HIGH"}, [6]),
        ({"min_severity": "high", "every_revision": True}, [6, 7]),
        ({"every_revision": True}, [*range(8)]),
        ({"kinds": "beacon, flood"}, [3, 6]),
        ({"segments": ["attic"]}, []),
    ],
)
def test_an_incident_is_sent_when_it_opens_or_escalates(settings, sent):
    selection = Selection(Destination(url="file", **settings))
    revisions = [incident(status=status, severity=severity, kind=kind) for status, severity, kind in LIFE]
    assert [number for number, each in enumerate(revisions) if selection.wants(each, 0, number)] == sent
    assert selection.oldest_open(0) is None


def test_health_passes_every_filter_but_the_segments():
    selection = Selection(Destination(url="file", min_severity="critical", kinds="flood", segments="hall"))
    assert [selection.wants_health(health_event(segment=name)) for name in ("hall", None, "attic")] == [
        1,
        1,
        0,
    ]
    assert not Selection(Destination(url="file", health=False)).wants_health(health_event())


def told(*moments):
    events = HealthEvents(30)
    return [
        (now, each.problem, each.status) for now, problems in moments for each in events.update(problems, now)
    ]


def test_a_fault_is_told_once_it_has_lasted_and_once_it_has_stayed_away():
    blip = [(0, [SILENT]), (10, [])]
    fault = [
        (20, [SILENT]),
        (45, [SILENT]),
        (50, [SILENT]),
        (60, []),
        (70, [SILENT]),
        (90, []),
        (100, []),
        (200, []),
    ]
    assert told(*blip, *fault) == [(50, "silent", "open"), (100, "silent", "closed")]


def test_losing_kafka_is_told_and_ends_no_other_fault():
    away = Problem(kind="no_kafka", subject="Kafka", text="no answer")
    moments = [(0, [SILENT]), (30, [SILENT]), (40, [away]), (70, [away]), (500, [SILENT])]
    assert told(*moments) == [(30, "silent", "open"), (70, "no_kafka", "open"), (500, "no_kafka", "closed")]


def test_a_growing_loss_is_told_again_at_most_hourly():
    counts = [(0, 1), (30, 1), (60, 2), (3700, 3), (9000, 3)]
    moments = [
        (now, [Problem(kind="kernel_drops", subject="s", text=str(n), current=False)]) for now, n in counts
    ]
    assert told(*moments) == [(30, "kernel_drops", "open"), (3700, "kernel_drops", "updated")]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://siem.example.net/private", "not on loopback"),
        ("syslog+udp://siem.example.net/private", "not on loopback"),
        ("https://siem.example.net/private", "needs a secret_file"),
        ("mqtts://user:private@siem.example.net", "no user in the URL"),
        ("mqtts://:private@siem.example.net", "no user in the URL"),
        ("mqtts://siem..example.net/private", "no host name"),
        ("siem.example.net:514", "looks like a host"),
        ("https:/siem.example.net/private", "looks like a host"),
        ("ftp://siem.example.net/private", "SCHEME://HOST"),
        ("mqtt://127.0.0.1:99999/private", "Port out of range"),
    ],
)
def test_a_bad_destination_is_refused_without_repeating_its_url(url, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load_settings(forward={"to": {"siem": {"url": url}}})
    assert "private" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["exploit", "rogue_radio"])
def test_a_critical_incident_is_sent_once_more_when_it_succeeds(kind):
    selection = Selection(Destination(url="file"))
    life = [("open", None), ("updated", "attempted"), ("updated", "succeeded"), ("closed", "succeeded")]
    revisions = [
        incident(status=status, outcome=outcome, kind=kind, severity="critical") for status, outcome in life
    ]
    assert [selection.wants(each, 0, 0) for each in revisions] == [True, False, True, False]
