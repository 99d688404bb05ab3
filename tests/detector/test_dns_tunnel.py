import base64
import itertools
import random

import pytest

from detector.catalogue import Catalogue
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.synthetic.conversations import Connection, datagrams
from redshank_core.incident import Kind
from sensors.privacy import withhold_names
from simulation.metering import metered
from tests import dns_messages as dns
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    GATEWAY,
    HOME,
    RULES,
    START,
    STRANGER,
    bundle,
    cut,
    detect,
    final,
    joined,
    new_detector,
    outline,
    sent_by,
)
from tests.dns_messages import lookups


def hexes(count, size):
    rng = random.Random(size)
    return [rng.randbytes(size // 2).hex() for _ in range(count)]


def under(domain, count, size):
    labels = ([data[at : at + 60] for at in range(0, size, 60)] for data in hexes(count, size))
    return [".".join([*each, domain]) for each in labels]


def asked(names, server=GATEWAY, **options):
    return lookups(START, CAMERA, server, names, **options)


def text(size):
    return dns.record(dns.TXT, dns.strings(base64.b64encode(bytes(size))[:size]))


def orders():
    return joined(
        lookups(START + 60 * n, CAMERA, GATEWAY, ["cmd.evil.com"], kind=dns.TXT, answer=text(20 + 7 * n))
        for n in range(7)
    )


TUNNELS = {
    "two full names": lambda: asked(under("t.evil.com", 2, 200)),
    "a file, unanswered": lambda: sent_by(asked(under("evil.com", 6, 60)), CAMERA),
    "short labels": lambda: asked(under("evil.com", 90, 8), answer=None),
    "slow": lambda: asked(under("evil.com", 150, 60), gap=900),
    "idle polls": lambda: asked(under("evil.com", 8, 18), kind=dns.MX),
    "NULL records": lambda: asked([f"p{n}.evil.com" for n in range(5)], kind=dns.NULL),
    "a script in answers": lambda: asked([f"{n}.evil.com" for n in range(6)], kind=dns.TXT, answer=text(250)),
    "orders under one name": orders,
    "another port": lambda: asked(under("evil.com", 4, 120), port=8053),
    "responses alone": lambda: sent_by(asked(under("evil.com", 4, 120)), GATEWAY),
}


@pytest.mark.parametrize("name", TUNNELS)
def test_a_tunnel_is_one_incident_that_names_its_domain(name):
    (incident,) = detect(TUNNELS[name]())
    assert outline([incident]) == [(Kind.TUNNEL, CAMERA.ip, GATEWAY.ip)]
    assert incident.dest_name == "evil.com"
    assert "under evil.com" in incident.summary


def test_a_tunnel_straight_to_its_server_needs_no_domain():
    (incident,) = detect(asked([f"dnscat.{data}" for data in hexes(9, 18)], STRANGER, kind=dns.TXT))
    assert (incident.kind, incident.dest_ip, incident.dest_name) == (Kind.TUNNEL, STRANGER.ip, None)


def test_a_tunnel_over_one_tcp_connection():
    talk = Connection(START, CAMERA, 40_000, STRANGER, 53).open()
    for name in under("evil.com", 8, 100):
        talk.ask(dns.framed(dns.query(name))).answer(dns.framed(dns.response(name)))
    assert outline(detect(talk.close().packets)) == [(Kind.TUNNEL, CAMERA.ip, STRANGER.ip)]


def visits():
    names = under("player.tracker.com", 60, 32)
    calls = (Connection(START + 20 * n + 1, CAMERA, 50_000 + n, CLOUD, 443).open().close() for n in range(60))
    return asked(names, gap=20, answer=dns.address(CLOUD.ip)) + joined(call.packets for call in calls)


def probes():
    rng = random.Random(0)
    return ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=12)) + ".corp.com" for _ in range(90)]


ORDINARY = {
    "reverse": lambda: asked([".".join(data) + ".ip6.arpa" for data in hexes(60, 32)], kind=dns.PTR),
    "reputation": lambda: asked(under("s.sophosxl.net", 60, 150), kind=dns.TXT),
    "content network": lambda: asked(under("safeframe.googlesyndication.com", 90, 32)),
    "search suffix": lambda: asked(under("tracker.net.corp.com", 60, 32), answer=None),
    "browser probes": lambda: asked(probes(), answer=None),
    "visited hosts": visits,
    "one long name": lambda: asked(under("vendor.com", 1, 120) * 50),
    "words": lambda: asked([f"device-metrics-eu-west-{n}.telemetry.services.vendor.com" for n in range(90)]),
    "mail keys": lambda: asked(under("_domainkey.mail.com", 12, 32), kind=dns.TXT, answer=text(250)),
    "SPF": lambda: asked([f"spf{n}.mail.com" for n in range(10)], kind=dns.TXT, answer=text(250)),
    "DNSCrypt": lambda: asked(
        [f"2.dnscrypt-cert.{n}.dns.com" for n in range(9)], kind=dns.TXT, answer=text(250)
    ),
    "DNSSEC": lambda: asked(under("vendor.com", 20, 12), kind=dns.DNSKEY, answer=text(250)),
    "steady TXT": lambda: asked(["version.vendor.com"] * 50, kind=dns.TXT, answer=text(200)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_lookups_raise_nothing(name):
    assert detect(ORDINARY[name]()) == []


def test_a_trusted_domain_raises_nothing():
    tuning = {"dns_tunnel": {"trusted_domains": ["Evil.com"]}}
    detector = Detector(bundle(), DetectorSettings(layers=RULES), Catalogue(tuning=tuning))
    assert detect(TUNNELS["two full names"](), detector) == []


@pytest.mark.parametrize(("size", "kinds"), [(180, [Kind.TUNNEL]), (60, [])])
def test_without_names_only_very_long_questions_count(size, kinds):
    batch = metered(asked(under("evil.com", 40, size)))
    withhold_names(batch.flows)
    assert [incident.kind for incident in detect(batch)] == kinds


def test_the_incident_does_not_depend_on_where_batches_are_cut():
    names = itertools.chain(*zip(under("evil.com", 30, 40), under("gstatic.com", 30, 32), strict=True))
    one_socket = joined(
        datagrams(START + 2 * n, CAMERA, 40_000, GATEWAY, 53, dns.query(name, ident=n))
        for n, name in enumerate(names)
    )
    batch, detector = metered(one_socket), new_detector()
    parts = (detector.process("lab", HOME, part).incidents for part in cut(batch, range(1, len(batch))))
    assert final(joined(parts)) == detect(batch) != []
