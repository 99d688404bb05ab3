import random

import pytest

from redshank_core.incident import Kind
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    LATER,
    START,
    STRANGER,
    detect,
    joined,
    outline,
    outside,
    polling,
)
from tests.dns_messages import echo

FILLER, TOKEN = bytes(range(56)), b"id=7f3a91c2;arch=mips"


def pings(start, server, data, count=20, period=120):
    return joined(echo(start + period * n, CAMERA, server, data, sequence=n) for n in range(count))


@pytest.mark.parametrize(
    "packets",
    [lambda: pings(START, STRANGER, TOKEN), lambda: polling(CAMERA) + pings(LATER, STRANGER, FILLER)],
    ids=["odd data, with no baseline", "a new peer"],
)
def test_steady_pings_are_a_beacon(packets):
    (incident,) = detect(packets())
    assert outline([incident]) == [(Kind.BEACON, CAMERA.ip, STRANGER.ip)]
    assert incident.evidence.rule == "ping_beacon"
    assert "about every 2 minutes" in incident.summary


def at_random():
    rng = random.Random(3)
    return joined(echo(START + rng.uniform(0, 7200), CAMERA, STRANGER, TOKEN) for _ in range(12))


ORDINARY = {
    "a watchdog, with no baseline": lambda: pings(START, STRANGER, FILLER),
    "a public resolver": lambda: polling(CAMERA) + pings(LATER, outside("8.8.8.8"), TOKEN),
    "its own cloud": lambda: polling(CAMERA) + pings(LATER, CLOUD, FILLER),
    "an old habit": lambda: polling(CAMERA) + pings(START, STRANGER, FILLER, count=250, period=600),
    "no rhythm": at_random,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_connectivity_checks_are_none(name):
    assert [each for each in detect(ORDINARY[name]()) if each.evidence.rule == "ping_beacon"] == []
