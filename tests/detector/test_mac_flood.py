import random

import pytest

from redshank.synthetic.packets import Host, Packet, arp_frame
from redshank_core.incident import Kind
from tests.detector.builders import CAMERA, START, detect, neighbours, outside, segment

rng = random.Random(1)


def anywhere():
    return ".".join(str(rng.randrange(11, 126)) for _ in range(4))


def made_up(mask):
    return Host(anywhere(), f"{rng.getrandbits(48) & mask:012x}")


@pytest.mark.parametrize("mask", [2**48 - 1, 2**48 - 1 - 2**40], ids=["any_bits", "unicast"])
def test_frames_between_random_addresses_are_one_incident(mask):
    frames = [segment(START + n / 1000, made_up(mask), 2000 + n, made_up(mask), 9000 + n) for n in range(300)]
    (incident,) = detect(frames)
    assert (incident.kind, incident.evidence.detection) == (Kind.FLOOD, "mac_flood")
    assert incident.flow_count >= 295


def test_macs_of_one_maker_by_the_thousand():
    hosts = (Host(anywhere(), f"001122{n:06x}") for n in range(6000))
    frames = [
        segment(START + n / 5000, host, 2000, outside(anywhere()), 9000) for n, host in enumerate(hosts)
    ]
    assert [each.evidence.detection for each in detect(frames)] == ["mac_flood"]


def test_a_large_site_that_starts_up_raises_nothing():
    hosts = [Host(host.ip, f"00{n % 100:04x}{n:06x}") for n, host in enumerate(neighbours(1500))]
    assert detect([Packet(START + n / 500, arp_frame(host, host)) for n, host in enumerate(hosts)]) == []


def test_many_addresses_behind_a_router_are_one_mac():
    probes = [segment(START + n / 10, outside(anywhere()), 2000, CAMERA, 23) for n in range(100)]
    assert "mac_flood" not in [each.evidence.detection for each in detect(probes)]
