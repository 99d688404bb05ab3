"""Names in incidents and in baselines."""

import functools

import pytest

from redshank.synthetic.conversations import Connection, arp_lookup
from redshank.synthetic.payloads import tls_record
from redshank_core.state import decode_state, encode_state
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    DAY,
    GATEWAY,
    HOME,
    HOUR,
    LATER,
    START,
    STRANGER,
    cut,
    detect,
    joined,
    neighbours,
    new_detector,
    outside,
    polling,
    unfinished,
)
from tests.sensors.content.hellos import client_hello, records

USUAL, OTHER = "api.vendor.com", "c2.stranger.net"


def visit(time, name, server=STRANGER, device=CAMERA, port=443, asked=500, answered=900):
    connection = Connection(time, device, 32_768 + int(time * 7) % 27_997, server, port).open()
    connection.ask(records(client_hello(name))).answer(tls_record(answered))
    return connection.ask(tls_record(asked)).close().packets


def rotating(time):
    number = int(time - START) // 60
    return outside(f"52.{number // 250 % 250}.{number % 250}.9")


def visits(name, server, start=START, end=START + 2 * DAY, period=1800, device=CAMERA):
    times = range(start, end, period)
    calls = (visit(time, name, server(time) if callable(server) else server, device) for time in times)
    return arp_lookup(start, device, GATEWAY) + joined(calls)


@functools.cache
def habit():
    return visits(USUAL, CLOUD)


def told(packets, detector=None):
    return [(each.evidence.detection, each.severity, each.dest_name) for each in detect(packets, detector)]


def test_a_sentence_names_the_server():
    (incident,) = detect(habit() + visit(LATER, OTHER, port=4444))
    assert incident.dest_name == OTHER
    assert f"began to contact {OTHER} ({STRANGER.ip}) on port 4444" in incident.summary


def test_no_name_stands_for_servers_that_have_several():
    calls = visit(LATER, OTHER, port=4444) + visit(LATER + 5, "else.org", outside("185.1.1.1"), port=4444)
    (incident,) = detect(habit() + calls)
    assert (incident.dest_name, "contact 2 hosts on" in incident.summary) == (None, True)


def test_a_hostile_name_is_made_printable():
    batch = metered(habit() + visit(LATER, OTHER))
    batch.flows["names"][batch.flows["names"] == OTHER.encode()] = b"a\x1b[2j\x9b\xe2\x80\xae.net"
    (incident,) = detect(batch)
    assert incident.dest_name.endswith(".net")
    assert (incident.dest_name + incident.summary).isprintable()


def test_an_address_is_no_name():
    assert told(habit() + visit(LATER, STRANGER.ip)) == []
    assert told(habit() + visit(LATER, STRANGER.ip, port=4444)) == [("new_service", "medium", None)]


def test_a_usual_domain_at_a_new_address_is_no_news():
    def calls(name):
        return habit() + visits(name, STRANGER, LATER, LATER + HOUR, 60)

    assert told(calls("eu.telemetry.vendor.com")) == []
    assert told(calls(OTHER)) == [("beacon", "medium", OTHER)]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({}, [("new_name", "low", OTHER)]),
        ({"server": CLOUD}, [("new_name", "low", OTHER)]),
        ({"asked": 300_000}, [("new_name", "medium", OTHER)]),
        ({"answered": 2_000_000}, []),
    ],
    ids=["a call", "at a usual address", "an upload", "a firmware update"],
)
def test_a_new_name_on_a_familiar_port(call, expected):
    assert told(habit() + visit(LATER + 77, OTHER, **call)) == expected


def test_a_phone_has_no_new_names():
    browsing = joined(visit(START + 60 * n, f"site{n}.com", rotating(START + 60 * n)) for n in range(25))
    assert told(habit() + browsing + visit(LATER, OTHER)) == []


def test_a_devices_many_new_names_are_few_incidents():
    calls = joined(visit(LATER + 600 * n * n, f"site{n}.com", rotating(n * 60 + START)) for n in range(9))
    assert [each[0] for each in told(habit() + calls)] == ["new_name"] * 4


def test_a_fleet_that_moves_to_a_new_domain_is_one_low_incident():
    def life(device):
        stays = visits("time.vendor.com", CLOUD, START + 99, device=device)
        before = visits(USUAL, outside("52.4.4.4"), end=LATER, device=device)
        return stays + before + visits("api.buyer.com", rotating, LATER, device=device)

    (incident,) = detect(joined(map(life, neighbours(5))))
    assert (incident.evidence.detection, incident.severity, len(incident.sources)) == ("new_name", "low", 5)
    assert "api.buyer.com" in incident.summary


@pytest.mark.parametrize("stranger", ["named", "named and moving", "bare"])
def test_a_beacon_amid_rotating_addresses_is_found(stranger):
    cloud = visits(USUAL, rotating, end=LATER + 3 * HOUR, period=300)
    span = {"start": LATER + 100, "end": LATER + 3 * HOUR, "period": 300}
    if stranger == "bare":
        beacon = polling(CAMERA, STRANGER, **span)
    else:
        beacon = visits(OTHER, STRANGER if stranger == "named" else lambda time: rotating(time + DAY), **span)
    assert told(cloud) == []
    assert told(cloud + beacon) == [("beacon", "medium", None if stranger == "bare" else OTHER)]


def test_a_baseline_without_names_learns_them_first():
    detector, today = new_detector(), START + 2 * DAY
    assert detect(polling(CAMERA) + polling(CAMERA, outside("52.7.7.7"), period=8 * HOUR), detector) == []
    named = visits(USUAL, rotating, today, today + 2 * DAY) + visit(today + HOUR, "logs.partner.com")
    named += visit(today + 30 * HOUR, "backup.partner.org", outside("52.7.7.7"))
    assert told(named + visit(today + 31 * HOUR, OTHER), detector) == [("new_name", "low", OTHER)]


def test_the_name_of_an_incident_is_learnt_only_once_it_is_accepted():
    week = visits(USUAL, CLOUD, end=START + 6 * DAY)
    batch = metered(week + joined(visit(LATER + day * DAY, OTHER) for day in range(4)))
    later = visit(START + 7 * DAY, OTHER, outside("185.9.9.9"))
    for accepted in (False, True):
        detector = new_detector()
        (name,) = {each.id for each in detector.process("lab", HOME, unfinished(batch)).incidents}
        assert not accepted or detector.accept("lab", name)
        heir = new_detector()
        heir.restore_segment("lab", detector.snapshot_segment("lab", learnt_only=True))
        assert told(later, heir) == [("new_name", "low", OTHER)] * (not accepted)


def test_names_depend_neither_on_batches_nor_on_restarts():
    batch = metered(habit() + visits(OTHER, rotating, LATER, LATER + HOUR, 60) + visit(LATER, "else.org"))
    expected = new_detector().process("lab", HOME, batch).incidents
    detector, revisions = new_detector(), []
    for part in cut(batch, range(5, len(batch), 13)):
        revisions += detector.process("lab", HOME, part).incidents
        saved, detector = encode_state(detector.snapshot_segment("lab")), new_detector()
        detector.restore_segment("lab", decode_state(saved))
    assert {each.dest_name for each in expected} == {OTHER, "else.org"}
    assert revisions == expected
