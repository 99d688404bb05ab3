"""Attacks that come together: a scan inside a flood, and many attacks of one kind."""

import random
from dataclasses import replace

import pytest

from redshank_core.incident import Layer
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    DAY,
    HOME,
    HOUR,
    LAPTOP,
    LATER,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    cut,
    detect,
    final,
    joined,
    neighbours,
    new_detector,
    outline,
    polling,
    segment,
)

FORGED = attacks.strangers(4000, ROUTER_MAC)
HIGH_PORTS = random.Random(1).sample(range(10_000, 65_536), 1000)
FLOOD, SCAN = ("flood", None, CAMERA.ip), ("scan", STRANGER.ip, CAMERA.ip)


@pytest.mark.parametrize(
    ("sources", "ports", "rate"),
    [
        (4000, HIGH_PORTS[:40], 2),
        (4000, HIGH_PORTS, 1000),
        (1000, HIGH_PORTS[:200], 20),
        (30, range(20_000, 20_060), 3),
        (30, random.Random(1).sample(range(8100, 8400), 60), 3),
    ],
    ids=["slow", "fast", "sources used again", "in order among bots", "one range among bots"],
)
def test_a_scan_of_high_ports_shows_through_a_flood_on_random_ports(sources, ports, rate):
    packets = attacks.flood(START, FORGED[:sources], CAMERA, None, count=4000, rate=100)
    packets += attacks.scan(START + 10, STRANGER, [CAMERA], ports, rate=rate)
    assert outline(detect(packets)) == [FLOOD, SCAN]


@pytest.mark.parametrize(
    ("ports", "after"), [([80, 443], 10), (HIGH_PORTS, 50)], ids=["two ports", "once it is over"]
)
def test_a_flood_explains_no_scan_that_cannot_be_part_of_it(ports, after):
    packets = [segment(START + n / 100, FORGED[n], 2000, CAMERA, ports[n % len(ports)]) for n in range(2000)]
    packets += attacks.scan(START + after, STRANGER, [CAMERA], range(1, 21), rate=20)
    assert outline(detect(packets)) == [FLOOD, SCAN]


@pytest.mark.parametrize("bots", [12, 1000])
@pytest.mark.parametrize("ports", [range(1, 65_536), range(1, 1024), range(27_000, 27_200)], ids=str)
def test_bots_of_unequal_strength_are_no_scanners(bots, ports):
    rng = random.Random(1)
    sources = rng.choices(FORGED[:bots], [rng.lognormvariate(0, 1) for _ in range(bots)], k=5000)
    packets = [
        segment(START + n / 1000, bot, 2000 + n, CAMERA, rng.choice(ports)) for n, bot in enumerate(sources)
    ]
    assert outline(detect(packets)) == [FLOOD]


def test_a_sweep_every_hour_is_told_twice_and_then_stays_one_incident():
    times = [*(START + n * HOUR for n in range(8)), START + 3 * DAY]
    packets = joined(attacks.scan(time, CAMERA, neighbours(30), [23], alive=0) for time in times)
    assert [incident.flow_count for incident in detect(packets)] == [30, 30, 180, 30]


def test_different_scans_by_one_device_are_each_told():
    packets = joined(attacks.scan(START + n * HOUR, CAMERA, neighbours(30), [20 + n]) for n in range(5))
    assert [incident.evidence.dest_port for incident in detect(packets)] == [20, 21, 22, 23, 24]


@pytest.mark.parametrize(
    "flood",
    [
        lambda n: attacks.flood(LATER + 600 * n, FORGED, PLUG, 80, count=300),
        lambda n: attacks.flood(LATER, FORGED, neighbours(8)[n], 80, count=300),
        lambda n: attacks.flood(LATER + 2 * HOUR * n, [CAMERA], FORGED[n], 80, count=300),
        lambda n: attacks.flood(
            LATER + 200 * n,
            [replace(host, mac=CAMERA.hardware.hex(":")) for host in FORGED[:300]],
            FORGED[-n - 1],
            80,
            count=300,
        ),
    ],
    ids=["pulses", "a whole subnet", "a bot", "a bot that forges"],
)
def test_eight_floods_of_one_campaign_are_three_incidents(flood):
    incidents = detect(polling(CAMERA) + joined(map(flood, range(8))), new_detector(frozenset(Layer)))
    assert [incident.kind for incident in incidents] == ["flood"] * 3


def test_floods_on_different_devices_hours_apart_each_name_their_victim():
    victims = neighbours(5)
    packets = joined(
        attacks.flood(START + n * HOUR, FORGED, host, 80, count=300) for n, host in enumerate(victims)
    )
    assert [incident.dest_ip for incident in detect(packets)] == [host.ip for host in victims]


def test_ten_strangers_that_guess_on_one_service_are_three_incidents():
    packets = joined(attacks.guessing(START + 70 * n, FORGED[n], CAMERA) for n in range(10))
    assert [incident.src_ip for incident in detect(packets)] == [FORGED[0].ip, FORGED[1].ip, None]


def test_a_device_with_many_beacons_on_one_port_is_three_incidents():
    beacons = (attacks.beacon(LATER + 7 * n, CAMERA, FORGED[n], count=12, jitter=0) for n in range(6))
    assert [incident.kind for incident in detect(polling(CAMERA) + joined(beacons))] == ["beacon"] * 3


def test_our_own_bots_that_send_small_datagrams_to_random_ports_are_one_flood():
    bots = neighbours(7)
    packets = joined(polling(bot, end=START + HOUR) for bot in bots)
    packets += attacks.flood(START + HOUR, bots, CAMERA, None, kind="udp", size=20, count=7000)
    assert outline(detect(packets)) == [FLOOD]


@pytest.mark.parametrize("probe", ["syn", "udp"])
def test_a_scanner_that_turns_to_flooding_is_both(probe):
    packets = attacks.scan(START, LAPTOP, [CAMERA], range(1, 1000), probe=probe, rate=100)
    packets += attacks.flood(START + 120, [LAPTOP], CAMERA, None, kind="udp", size=32)
    assert [incident.kind for incident in detect(packets)] == ["scan", "flood"]


@pytest.mark.parametrize(
    "flood",
    [
        lambda n: attacks.flood(LATER - 3 * HOUR + n * HOUR, FORGED, PLUG, 80, count=300),
        lambda n: attacks.flood(LATER - 100, FORGED, neighbours(3)[n], 80, count=300),
    ],
    ids=["series", "wave"],
)
def test_floods_from_outside_hide_no_flood_by_our_own_device(flood):
    packets = (
        polling(CAMERA) + joined(map(flood, range(3))) + attacks.flood(LATER, [CAMERA], PLUG, 80, count=300)
    )
    assert outline(detect(packets))[3:] == [("flood", CAMERA.ip, PLUG.ip)]


def test_accepting_the_incident_that_holds_repeats_accepts_no_later_one():
    beacons = (attacks.beacon(LATER + n * HOUR, CAMERA, FORGED[n], count=12, jitter=0) for n in range(4))
    batch = metered(polling(CAMERA) + joined(beacons))
    first, *rest = cut(batch, [int(batch.flows["released"].searchsorted(LATER + 3 * HOUR - 60))])
    detector = new_detector()
    third = final(detector.process("lab", HOME, first).incidents)[2]
    assert detector.accept("lab", third.id)
    later = final(each for part in rest for each in detector.process("lab", HOME, part).incidents)
    assert outline(later)[-1] == ("beacon", CAMERA.ip, FORGED[3].ip)


@pytest.mark.parametrize(("kind", "port"), [("syn", 80), ("syn", 7777), ("ack", 443), ("icmp", 0)])
def test_our_own_bots_that_share_a_flood_on_a_stranger_are_one_incident(kind, port):
    bots = neighbours(20)
    packets = joined(polling(bot, port=8883, period=4 * HOUR) for bot in bots)
    packets += attacks.flood(LATER, bots, STRANGER, port, kind=kind, rate=200)
    assert outline(detect(packets)) == [("flood", None, STRANGER.ip)]


def test_a_bots_scanning_does_not_hide_its_flood_of_small_datagrams():
    packets = polling(CAMERA) + attacks.scan(LATER, CAMERA, FORGED[:1500], [23], rate=100, alive=0)
    packets += attacks.flood(LATER + 5, [CAMERA], STRANGER, None, kind="udp", size=100, count=2000, rate=200)
    assert outline(detect(packets)) == [("scan", CAMERA.ip, None), ("flood", CAMERA.ip, STRANGER.ip)]
