import itertools
import random

import pytest

from redshank_core.incident import Kind, Severity
from tests import dns_messages as dns
from tests.detector.builders import CAMERA, GATEWAY, START, detect, outline, sent_by
from tests.dns_messages import lookups

WORDS = ("garden", "river", "station", "morning", "silver", "market", "letter", "window", "forest", "season")


def random_names(count, suffix=".com"):
    rng = random.Random(0)
    return ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=14)) + suffix for _ in range(count)]


def word_names(count, suffix=".net"):
    return ["".join(pair) + suffix for pair in itertools.permutations(WORDS, 2)][:count]


def asked(names, **options):
    return lookups(START, CAMERA, GATEWAY, names, **options)


BOTS = {
    "random": (lambda: asked(random_names(10), answer=None), Severity.HIGH),
    "slow": (lambda: asked(random_names(20, ".co.uk"), answer=None, gap=600), Severity.HIGH),
    "dynamic DNS": (lambda: asked(random_names(10, ".ddns.net"), answer=None), Severity.HIGH),
    "words": (lambda: asked(word_names(25), answer=None), Severity.HIGH),
    "sinkholed": (lambda: asked(random_names(40)), Severity.MEDIUM),
    "queries alone": (lambda: sent_by(asked(random_names(40)), CAMERA), Severity.MEDIUM),
}


@pytest.mark.parametrize("name", BOTS)
def test_a_search_for_a_command_server_is_one_incident(name):
    packets, severity = BOTS[name]
    (incident,) = detect(packets())
    assert outline([incident]) == [(Kind.BEACON, CAMERA.ip, GATEWAY.ip)]
    assert (incident.evidence.rule, incident.severity) == ("generated_domains", severity)


ORDINARY = {
    "browser probes": lambda: asked(random_names(30, "") + random_names(30, ".lan"), answer=None),
    "one dead domain": lambda: asked(random_names(1) * 50, answer=None),
    "a provider's customers": lambda: asked(random_names(60, ".cloudfront.net")),
    "spam's senders": lambda: asked(random_names(30), kind=dns.MX, answer=None),
    "an outage": lambda: asked([f"cloud.{name}" for name in word_names(60)], answer=None),
    "dead links": lambda: (
        asked(word_names(90), gap=2)
        + lookups(START + 1, CAMERA, GATEWAY, word_names(30, ".org"), answer=None, gap=6)
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_failures_raise_nothing(name):
    assert detect(ORDINARY[name]()) == []
