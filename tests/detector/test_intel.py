import json

import pytest

from detector.catalogue import Catalogue
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.synthetic.conversations import Connection, arp_lookup
from redshank.synthetic.payloads import http_response
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    GATEWAY,
    HOME,
    PLUG,
    RULES,
    START,
    STRANGER,
    bundle,
    call,
    cut,
    detect,
    final,
    joined,
    new_detector,
    outside,
    unanswered,
)
from tests.dns_messages import lookups


def visit(time, client, server, name):
    request = f"GET / HTTP/1.1\r\nHost: {name}\r\n\r\n".encode()
    connection = Connection(time, client, 40_000 + int(time) % 9999, server, 80).open()
    return connection.ask(request).answer(http_response(200)).close().packets


@pytest.fixture
def listing(tmp_path):
    def detector(text, name="bad hosts.txt"):
        (tmp_path / name).write_text(text)
        return new_detector(intel=[tmp_path / name])

    return detector


def rules(incidents):
    return [(each.evidence.rule, each.severity, each.src_ip, each.dest_ip) for each in incidents]


def test_talking_to_a_listed_host_weighs_more_than_its_knock(listing):
    packets = [
        *call(START, CAMERA, STRANGER),
        *unanswered(START + 10, PLUG, outside("185.10.20.31"), 6667),
        *call(START + 20, outside("185.10.20.32"), CAMERA),
        *unanswered(START + 30, outside("185.10.20.33"), CAMERA, 23),
        *call(START + 40, CAMERA, CLOUD),
    ]
    incidents = detect(packets, listing("# bad\n185.10.20.0/24\n"))
    assert rules(incidents) == [
        ("listed_server", "high", CAMERA.ip, STRANGER.ip),
        ("listed_server", "medium", PLUG.ip, "185.10.20.31"),
        ("listed_client", "medium", "185.10.20.32", CAMERA.ip),
        ("listed_knock", "low", "185.10.20.33", CAMERA.ip),
    ]
    assert all(each.kind == "intel" for each in incidents)
    assert all("185.10.20.0/24 in bad hosts.txt, line 2" in each.summary for each in incidents)


def test_all_knocks_are_one_incident(listing):
    packets = joined(unanswered(START + n * 600, outside(f"185.10.20.{n}"), CAMERA, 23) for n in range(1, 30))
    (incident,) = detect(packets, listing("185.10.20.0/24"))
    assert (incident.severity, len(incident.sources)) == ("low", 29)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("evil.example", True),
        ("A.b.EVIL.example", True),
        ("evil.example:80", True),
        ("evil.example.", True),
        ("notevil.example", False),
        ("evil.example.com", False),
    ],
)
def test_a_domain_covers_all_below_it(listing, name, found):
    assert bool(detect(visit(START, CAMERA, STRANGER, name), listing("evil.example"))) == found


def test_a_lookup_is_told_unless_the_call_follows(listing):
    asked = ["fine.example", "a.evil.example", "other.example"]
    packets = [
        *lookups(START, CAMERA, GATEWAY, asked),
        *lookups(START + 5, PLUG, GATEWAY, asked),
        *visit(START + 10, PLUG, STRANGER, "a.evil.example"),
    ]
    incidents = detect(packets, listing("evil.example"))
    assert rules(incidents) == [
        ("listed_lookup", "medium", CAMERA.ip, GATEWAY.ip),
        ("listed_server", "high", PLUG.ip, STRANGER.ip),
    ]
    assert {each.dest_name for each in incidents} == {"a.evil.example"}


def test_a_listed_url_says_little_of_its_host(listing):
    packets = visit(START, CAMERA, CLOUD, "files.example") + visit(
        START + 9, PLUG, CLOUD, "www.files.example"
    )
    (incident,) = detect(packets, listing("https://files.example/someone/bot.sh"))
    assert (incident.severity, incident.src_ip, incident.response.block) == ("low", CAMERA.ip, ())


def test_a_firewalls_list_does_not_cry_wolf(listing):
    packets = [
        *arp_lookup(START, CAMERA, GATEWAY),
        *call(START + 1, CAMERA, PLUG),
        *visit(START + 2, CAMERA, CLOUD, "a.co.uk"),
    ]
    assert not detect(
        packets, listing("0.0.0.0/0\n192.168.0.0/16\n192.168.1.0/24\nco.uk\n127.0.0.1 localhost\n")
    )
    assert rules(detect(packets, listing(PLUG.ip))) == [("listed_server", "high", CAMERA.ip, PLUG.ip)]


def test_a_stranger_cannot_raise_an_incident_by_naming_a_listed_domain(listing):
    packets = visit(START, STRANGER, CAMERA, "evil.example") + lookups(
        START, STRANGER, GATEWAY, ["evil.example"]
    )
    assert not detect(packets, listing("evil.example"))


def test_a_phone_and_a_list_of_trackers_are_a_few_incidents(listing):
    names = [f"tracker{n}.example" for n in range(100)]
    incidents = detect(lookups(START, CAMERA, GATEWAY, names, gap=200), listing("\n".join(names)))
    assert 16 <= len(incidents) <= 18


def test_an_indicator_expires_while_running(listing):
    pattern = f"[ipv4-addr:value = '{STRANGER.ip}']"
    text = json.dumps(
        {"objects": [{"type": "indicator", "pattern": pattern, "valid_until": "2100-01-01T00:00:00Z"}]}
    )
    assert detect(call(4_102_444_000, CAMERA, STRANGER), listing(text))
    assert not detect(call(4_102_445_000, CAMERA, STRANGER), listing(text))


def test_cuts_between_batches_do_not_show(listing):
    packets = joined(
        visit(START + n * 50, device, STRANGER, "evil.example" if n < 7 else "fine.example")
        + lookups(START + n * 50 + 5, device, GATEWAY, ["x.bad.example"])
        for n, device in enumerate([CAMERA, PLUG] * 5)
    )
    batch, text = metered(packets), "evil.example\nbad.example"
    whole, detector = listing(text).process("lab", HOME, batch).incidents, listing(text)
    parts = [detector.process("lab", HOME, part).incidents for part in cut(batch, range(1, len(batch)))]
    assert joined(parts) == whole
    first, last = whole[0].response, final(whole)[0].response
    assert (first.block, first.block_if_confirmed, last.shared) == ((), (STRANGER.ip,), (STRANGER.ip,))


def test_a_reloaded_list_reaches_every_segment(tmp_path):
    (path := tmp_path / "list.txt").write_text("198.51.100.1\n")
    settings = DetectorSettings(layers=RULES, intel=[path])
    catalogue = Catalogue(detector=settings)
    detectors = [Detector(bundle(), settings, catalogue) for _ in range(2)]
    assert not any(detect(call(START, CAMERA, STRANGER), each) for each in detectors)
    for number, text in enumerate((STRANGER.ip, "<html>Too many requests</html>"), 1):
        path.write_text(text)
        for _ in range(2):
            catalogue.operator_files.reload(wait=True)
        assert all(detect(call(START + 100 * number, CAMERA, STRANGER), each) for each in detectors)
    assert "web page" in catalogue.operator_files.problems[0]
