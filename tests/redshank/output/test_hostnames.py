"""Which endpoint of an OCSF finding gets the name, from packets on."""

import json

import pytest

from redshank.output.ocsf import ocsf
from redshank_core.signs import Sign
from simulation.metering import metered
from tests.command import redshank
from tests.conftest import ROOT
from tests.detector.builders import CAMERA, LAPTOP, START, STRANGER, detect
from tests.web import request, response, talk

NAME = "www.example.com"
ATTACK = request("/ping?host=a;cat+/etc/hosts", host=NAME), response()


def hostnames(finding):
    return [finding["evidences"][0][side].get("hostname") for side in ("src_endpoint", "dst_endpoint")]


@pytest.mark.parametrize(
    ("client", "server", "expected"),
    [
        (CAMERA, STRANGER, [None, NAME]),
        (STRANGER, CAMERA, [None, None]),
        (LAPTOP, CAMERA, [None, None]),
    ],
    ids=["outside_target", "from_a_stranger", "from_a_neighbour"],
)
def test_only_an_outside_server_has_the_name_that_it_was_called(client, server, expected):
    (incident,) = detect(talk(*ATTACK, time=START, client=client, server=server))
    finding = ocsf(incident)
    assert (hostnames(finding), finding["unmapped"]["dest_name"]) == (expected, NAME)


def test_a_server_that_is_the_source_keeps_its_name():
    batch = metered(talk(request(host=NAME), response(), time=START, client=CAMERA, server=STRANGER))
    batch.flows["dst_signs"], batch.flows["dst_patterns"] = Sign.EXPLOIT.value, b"our-own"
    (incident,) = detect(batch)
    assert hostnames(ocsf(incident)) == [NAME, None]


def test_a_tunnels_domain_is_not_its_resolvers_name():
    capture = ROOT / "tests" / "recorded" / "dns_tunnel" / "iodine-null.pcap.gz"
    findings = map(json.loads, redshank("scan", capture, "--format", "ocsf").stdout.splitlines())
    (tunnel,) = (each for each in findings if each["finding_info"]["types"] == ["tunnel"])
    assert (hostnames(tunnel), tunnel["unmapped"]["dest_name"]) == ([None, None], "holcorin.example")
