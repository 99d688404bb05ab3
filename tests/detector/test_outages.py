"""What devices do while their cloud or the uplink is down, and the attacks that look like it."""

from dataclasses import replace

import pytest

from redshank.synthetic.conversations import Connection, datagrams, ping
from redshank.synthetic.payloads import dns_query
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    GATEWAY,
    HOUR,
    LAPTOP,
    LATER,
    ROUTER_MAC,
    START,
    STRANGER,
    call,
    detect,
    joined,
    neighbours,
    outline,
    outside,
    polling,
    unanswered,
)
from tests.detector.zeek_log import as_zeek_log

CHECKED = attacks.strangers(24, ROUTER_MAC)


def retried(time, client, server, port):
    connection = Connection(time, client, 32_768 + int(time * 7) % 28_000, server, port)
    return connection.client("S").retransmit(1).retransmit(2).packets


def refused(time, client, server, port):
    return Connection(time, client, 32_768 + int(time * 7) % 28_000, server, port).refused().packets


@pytest.mark.parametrize(
    ("attempt", "server", "port", "read"),
    [
        (unanswered, CLOUD, 8883, metered),
        (unanswered, CLOUD, 9543, metered),
        (refused, LAPTOP, 1883, metered),
        (lambda time, client, server, _: ping(time, client, server, answered=False), CLOUD, 0, metered),
        (refused, CLOUD, 8883, as_zeek_log),
        (retried, LAPTOP, 9543, as_zeek_log),
    ],
)
def test_a_new_fleet_that_boots_while_its_server_is_down_is_no_flood(attempt, server, port, read):
    fleet = list(enumerate(neighbours(400)))
    packets = joined(
        attempt(START + at + n / 100, each, server, port) for at in (0, 8, 40) for n, each in fleet
    )
    assert detect(read(packets)) == []


@pytest.mark.parametrize(
    "sources",
    [neighbours(30), [replace(host, mac=CAMERA.hardware.hex(":")) for host in neighbours(400)]],
    ids=["faster than clients", "forged from one MAC"],
)
def test_what_no_fleet_would_send_is_a_flood(sources):
    packets = attacks.flood(START, sources, STRANGER, 8883, count=3000, rate=150)
    assert outline(detect(packets)) == [("flood", None, STRANGER.ip)]


def test_a_new_device_that_goes_round_its_clouds_pool_is_no_scan():
    pool = [outside(f"52.{16 + n % 8}.{n}.9") for n in range(24)]
    assert detect(joined(unanswered(START + 3 * n, CAMERA, pool[n % 24], 8883) for n in range(72))) == []


@pytest.mark.parametrize("begins", [START + HOUR, LATER], ids=["new", "with a baseline"])
@pytest.mark.parametrize(
    "failure",
    [
        lambda time: unanswered(time, CAMERA, CLOUD, 443),
        lambda time: datagrams(time, CAMERA, 40_000, GATEWAY, 53, dns_query("cloud.example")),
    ],
    ids=["its cloud", "its resolver"],
)
def test_connectivity_checks_of_a_device_that_is_cut_off_raise_nothing(failure, begins):
    packets = polling(CAMERA, end=begins) + joined(failure(begins + 120 * n) for n in range(15))
    packets += joined(unanswered(begins + 5 + 4 * n, CAMERA, CHECKED[n % 24], 80) for n in range(400))
    assert detect(packets) == []


def test_the_same_attempts_are_a_scan_once_the_cloud_answers_again():
    packets = (
        polling(CAMERA, end=LATER) + unanswered(LATER, CAMERA, CLOUD, 443) + call(LATER + 20, CAMERA, CLOUD)
    )
    packets += attacks.scan(LATER + 30, CAMERA, CHECKED, [80], rate=0.25, alive=0)
    assert outline(detect(packets)) == [("scan", CAMERA.ip, None)]


@pytest.mark.parametrize(("port", "hosts"), [(80, 60), (23, 20)])
def test_a_worm_is_found_during_an_outage_too(port, hosts):
    packets = polling(CAMERA, end=LATER) + unanswered(LATER, CAMERA, CLOUD, 443)
    packets += attacks.scan(LATER + 5, CAMERA, attacks.strangers(hosts, ROUTER_MAC), [port], rate=1, alive=0)
    assert outline(detect(packets)) == [("scan", CAMERA.ip, None)]


@pytest.mark.parametrize(
    ("server", "port", "apart"),
    [(CLOUD, 8883, 0.2), (STRANGER, 8883, 0.2), (STRANGER, 443, 1)],
    ids=["its server", "its service", "at a client's pace"],
)
def test_a_known_fleet_that_keeps_retrying_is_no_flood(server, port, apart):
    fleet = neighbours(40)
    packets = joined(polling(each, port=8883, end=START + 2 * HOUR) for each in fleet)
    packets += joined(
        refused(START + 2 * HOUR + apart * n, each, server, port) for n in range(50) for each in fleet
    )
    assert detect(packets) == []


@pytest.mark.parametrize("read", [metered, as_zeek_log])
@pytest.mark.parametrize(("port", "accepted"), [(80, False), (1883, True)])
def test_forged_neighbours_with_a_mac_each_are_no_fleet(port, accepted, read):
    syns = [
        Connection(START + n / 100, host, 40_000, CAMERA, port).client("S")
        for n, host in enumerate(neighbours(600))
    ]
    packets = joined((syn.server("SA").retransmit(1) if accepted else syn).packets for syn in syns)
    assert outline(detect(read(packets))) == [("flood", None, CAMERA.ip)]
