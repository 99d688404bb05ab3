"""Incidents that point to each other, attacks that succeed, and what gives way to content."""

from pathlib import Path

import numpy as np
import pytest

from detector.catalogue import Catalogue
from detector.incidents import stories
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.synthetic.conversations import Connection
from redshank_core.state import decode_state, encode_state
from simulation import attacks
from simulation.metering import metered
from tests.detector import sized
from tests.detector.builders import (
    CAMERA,
    DAY,
    HOME,
    HOUR,
    LAPTOP,
    LATER,
    PLUG,
    ROUTER_MAC,
    RULES,
    START,
    STRANGER,
    bundle,
    call,
    cut,
    detect,
    final,
    joined,
    neighbours,
    outside,
    polling,
)

SERVER = outside("185.7.7.7")


def new_detector():
    return Detector(bundle(), DetectorSettings(layers=RULES), Catalogue([Path(sized.__file__)]))


def exploit(time, attacker=STRANGER, victim=CAMERA, answer_after=0, port=8000):
    connection = Connection(time, attacker, 40_000, victim, port).open().ask(bytes(sized.EXPLOIT_BYTES))
    return connection.wait(answer_after).answer(bytes(50)).close().packets


def shell(time, server=STRANGER):
    return call(time, CAMERA, server, 4444, asked=sized.SHELL_BYTES)


def download(time, server=SERVER):
    return call(time, CAMERA, server, 81, asked=sized.DOWNLOAD_BYTES)


def sweep(time, device=CAMERA, port=23):
    return attacks.scan(time, device, neighbours(80), [port])


def infection():
    return exploit(START) + download(START + 20) + shell(START + HOUR) + sweep(START + 3 * HOUR)


def test_the_incidents_of_a_device_point_to_each_other():
    *story, elsewhere, next_day = detect(
        infection() + sweep(START + 4 * HOUR, PLUG) + sweep(START + DAY, port=22), new_detector()
    )
    assert [each.kind for each in story] == ["exploit", "download", "shell", "scan"]
    for incident in story:
        assert sorted(incident.related) == sorted(each.id for each in story if each is not incident)
    assert elsewhere.related == next_day.related == ()


def test_a_closed_incident_is_pointed_to_and_stays_closed():
    revisions = new_detector().process("lab", HOME, metered(sweep(START) + shell(START + HOUR))).incidents
    scan, later = final(revisions)
    assert (scan.related, later.related) == ((), (scan.id,))
    assert [each.id for each in revisions if each.status == "closed"] == [scan.id, later.id]


def test_a_stream_of_scans_crowds_nothing_out_of_a_story():
    scanners = enumerate(attacks.strangers(12, ROUTER_MAC))
    noise = joined(attacks.scan(START + 60 + 1300 * n, each, [CAMERA], range(1, 60)) for n, each in scanners)
    first, *scans, last = detect(download(START) + noise + shell(START + 5 * HOUR), new_detector())
    assert len(scans) == 12
    assert (last.id in first.related, first.id in last.related) == (True, True)
    assert len(first.related) == len(last.related) == 5


def test_only_so_many_devices_have_a_story(monkeypatch):
    monkeypatch.setattr(stories, "MAX_DEVICES", 3)
    detector = new_detector()
    batch = metered(joined(exploit(START + n, victim=each) for n, each in enumerate(neighbours(20))))
    detector.process("lab", HOME, next(cut(batch, [])))
    assert len(detector.snapshot_segment("lab")["ledger"]["stories"]) == 6


@pytest.mark.parametrize(
    ("packets", "proof"),
    [
        (exploit(START) + call(START + 30, CAMERA, STRANGER, 1389), f"called {STRANGER.ip} back"),
        (
            exploit(START, answer_after=20) + call(START + 1, CAMERA, STRANGER, 80),
            f"called {STRANGER.ip} back",
        ),
        (exploit(START) + download(START + 300), "fetched a program"),
        (exploit(START) + shell(START + 3 * HOUR), "gave somebody a shell"),
    ],
    ids=["a call back", "before the request is answered", "a download", "a shell hours later"],
)
def test_an_exploit_succeeds(packets, proof):
    incident = detect(packets, new_detector())[0]
    assert (incident.kind, incident.outcome, incident.severity) == ("exploit", "succeeded", "critical")
    assert f". It succeeded, as {CAMERA.ip} then {proof}: isolate" in incident.summary


@pytest.mark.parametrize(
    "other",
    [
        call(START + 30, CAMERA, SERVER, 80),
        call(START + 30, PLUG, STRANGER, 80),
        call(START + 1, CAMERA, STRANGER, 113),
        call(START - 60, CAMERA, STRANGER) + call(START + 60, CAMERA, STRANGER),
        download(START - 60),
        download(START + HOUR),
    ],
    ids=["another host", "another device", "ident", "an old habit", "a download before", "or long after"],
)
def test_an_exploit_stays_an_attempt(other):
    (incident,) = (each for each in detect(exploit(START) + other, new_detector()) if each.kind == "exploit")
    assert (incident.outcome, incident.severity) == ("attempted", "high")


def test_a_success_is_told_at_once_in_a_new_revision():
    batch = metered(exploit(START) + call(START + 700, CAMERA, STRANGER, 1389))
    detected = new_detector().process("lab", HOME, batch)
    told = [(each.status, each.outcome) for each in detected.incidents]
    assert told == [("open", "attempted"), ("updated", "succeeded"), ("closed", "succeeded")]
    assert detected.told_at[1] == batch.flows["released"][1] + 1


def noise():
    strangers = enumerate(attacks.strangers(12, ROUTER_MAC))
    return joined(exploit(START + 60 * n, each, (CAMERA, PLUG)[n % 2], port=8001) for n, each in strangers)


def test_a_download_amid_noise_proves_nothing():
    incidents = detect(noise() + download(START + 300), new_detector())
    assert [(each.kind, each.outcome) for each in incidents] == [("exploit", "attempted"), ("download", None)]


@pytest.mark.parametrize("places", [[], range(1, 16)])
def test_noise_goes_on_in_a_new_incident_once_some_of_it_has_succeeded(places):
    packets = noise() + exploit(START + 310, port=8001) + call(START + 320, CAMERA, STRANGER, 1389)
    detector, parts = new_detector(), cut(metered(packets), places)
    incidents = final(each for part in parts for each in detector.process("lab", HOME, part).incidents)
    assert [(each.outcome, each.flow_count) for each in incidents] == [("succeeded", 7), ("attempted", 6)]


def with_login(time, client=STRANGER):
    """Guessing at telnet, and one session that the sensor has seen accepted."""
    guesses = attacks.guessing(START, STRANGER, CAMERA, "telnet")
    batch = metered(
        guesses + Connection(time, client, 1999, CAMERA, 23).open().ask(b"x").answer(b"y").close().packets
    )
    batch.flows["accepted_logins"] = batch.flows["sport"] == 1999
    return batch


@pytest.mark.parametrize(
    ("time", "client", "succeeded"),
    [
        (START + 600, STRANGER, True),
        (START + 2, STRANGER, True),
        (START - 60, STRANGER, False),
        (START + 600, LAPTOP, False),
    ],
    ids=["after", "among the first", "before", "by another"],
)
def test_a_login_that_works_makes_guessing_a_success(time, client, succeeded):
    (incident,) = detect(with_login(time, client), new_detector())
    assert (incident.outcome == "succeeded", incident.severity == "critical") == (succeeded, succeeded)
    assert (f"{CAMERA.ip} then accepted a login from {STRANGER.ip}" in incident.summary) == succeeded


def test_the_guesses_and_the_login_may_share_a_connection():
    batch = metered(attacks.guessing(START, STRANGER, CAMERA, "telnet", tries=1))
    batch.flows["login_failures"] = batch.flows["refused_logins"] = 20
    batch.flows["accepted_logins"] = 1
    assert [each.outcome for each in detect(batch, new_detector())] == ["succeeded"]


@pytest.mark.parametrize(("answered", "succeeded"), [(40_000, True), (1500, False)])
def test_an_ssh_session_far_longer_than_the_guesses_was_let_in(answered, succeeded):
    session = Connection(START + 600, STRANGER, 1999, CAMERA, 22).open()
    session.answer(b"SSH-2.0-dropbear\r\n").ask(b"SSH-2.0-Go\r\n").ask(bytes(1500)).answer(bytes(answered))
    (incident,) = detect(
        attacks.guessing(START, STRANGER, CAMERA, "ssh") + session.close().packets, new_detector()
    )
    assert (incident.outcome == "succeeded") == ("too long for a refusal" in incident.summary) == succeeded


def test_a_shell_is_no_new_service_and_no_beacon():
    rest = joined(call(LATER + 60 * n, CAMERA, STRANGER, 4444) for n in range(30))
    assert [each.kind for each in detect(polling(CAMERA) + rest, new_detector())] == ["beacon"]
    assert [each.kind for each in detect(polling(CAMERA) + rest + shell(LATER + 30), new_detector())] == [
        "shell"
    ]


@pytest.mark.parametrize("size", [sized.SHELL_BYTES, sized.TURNED_BYTES])
def test_a_service_that_began_with_a_shell_is_not_learnt(size):
    packets = (
        polling(CAMERA) + call(START + HOUR, CAMERA, STRANGER, 4444, size) + call(LATER, CAMERA, SERVER, 4444)
    )
    assert [each.kind for each in detect(packets, new_detector())] == ["shell", "new_behaviour"]


@pytest.mark.parametrize("seed", range(3))
def test_stories_depend_neither_on_batches_nor_on_restarts(seed):
    others = exploit(START + 5, victim=PLUG, answer_after=9) + call(START + 6, PLUG, STRANGER, 80)
    batch = metered(infection() + others + attacks.guessing(START + 9, SERVER, PLUG, "telnet"))
    batch.flows["accepted_logins"][np.flatnonzero(batch.flows["dport"] == 23)[5]] = 1
    expected = new_detector().process("lab", HOME, batch).incidents
    detector, revisions = new_detector(), []
    for part in cut(batch, [seed + 1, *np.random.default_rng(seed).integers(0, len(batch) // 2, 8)]):
        revisions += detector.process("lab", HOME, part).incidents
        saved, detector = encode_state(detector.snapshot_segment("lab")), new_detector()
        detector.restore_segment("lab", decode_state(saved))
    assert [each.outcome for each in final(expected)].count("succeeded") == 3
    assert revisions == expected
