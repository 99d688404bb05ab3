import random
from dataclasses import replace

import pytest

from redshank.synthetic import attacks
from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.metering import metered
from redshank.synthetic.packets import Packet, udp_frame
from redshank_core.flows import Missing
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    LAPTOP,
    LATER,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    call,
    detect,
    neighbours,
    outline,
    polling,
    sent_by,
)

FORGED = attacks.strangers(3000, ROUTER_MAC)


@pytest.mark.parametrize("port", [80, None])
@pytest.mark.parametrize("kind", attacks.FLOODS)
def test_a_spoofed_flood_is_one_incident_that_names_no_source(kind, port):
    (incident,) = detect(attacks.flood(START, FORGED, CAMERA, port, kind=kind))
    assert outline([incident]) == [("flood", None, CAMERA.ip)]
    assert not incident.src_verified
    assert 1900 <= incident.flow_count <= 2000


def test_a_flood_from_a_few_dozen_bots_on_random_ports_is_not_also_their_scans():
    packets = attacks.flood(START, FORGED[:30], CAMERA, None, count=6000, rate=1000)
    assert outline(detect(packets)) == [("flood", None, CAMERA.ip)]


@pytest.mark.parametrize("kind", attacks.FLOODS)
def test_an_outbound_flood_within_one_flow(kind):
    flood = attacks.flood(LATER, [CAMERA], STRANGER, 7777, kind=kind, count=9000, rate=1000, one_flow=True)
    (incident,) = detect(polling(CAMERA) + flood)
    assert outline([incident]) == [("flood", CAMERA.ip, STRANGER.ip)]
    assert (incident.severity, incident.src_verified) == ("critical", True)


@pytest.mark.parametrize("size", [32, 100, 512])
def test_datagrams_from_one_device_to_random_ports_are_a_flood(size):
    flood = attacks.flood(START, [CAMERA], STRANGER, None, kind="udp", size=size)
    assert outline(detect(flood)) == [("flood", CAMERA.ip, STRANGER.ip)]


def test_a_torrent_of_small_messages_in_one_connection():
    connection = Connection(START, LAPTOP, 40_000, CAMERA, 1883, gap=0.0001).open()
    for _ in range(12_000):
        connection.client("PA", bytes(40))
    assert outline(detect(connection.close().packets)) == [("flood", LAPTOP.ip, CAMERA.ip)]


def test_a_long_flood_within_one_flow_is_followed_to_its_end():
    flood = attacks.flood(START, [CAMERA], STRANGER, 7777, kind="udp", count=60_000, rate=300, one_flow=True)
    (incident,) = detect(flood)
    assert incident.last_seen.timestamp() == pytest.approx(flood[-1].time)


def test_a_device_that_forges_its_sources_is_known_by_its_mac():
    sources = [replace(host, mac=CAMERA.hardware.hex(":")) for host in FORGED]
    (incident,) = detect(polling(CAMERA) + attacks.flood(LATER, sources, STRANGER, 80))
    assert outline([incident]) == [("flood", None, STRANGER.ip)]
    assert (incident.device.ip, incident.severity) == (CAMERA.ip, "critical")


@pytest.mark.parametrize("port", [53, 123, 1900, 11211, 443])
def test_a_reflection_is_pinned_on_its_victim(port):
    (incident,) = detect(attacks.reflection(START, FORGED[:1000], CAMERA, port))
    assert outline([incident]) == [("flood", None, CAMERA.ip)]
    assert incident.evidence.technique.id == "T1498.002"


@pytest.mark.parametrize("answers_only", [False, True])
def test_a_victim_is_no_scanner_for_answering(answers_only):
    packets = []
    for n, source in enumerate(FORGED[:1000]):
        packets += Connection(START + n / 200, source, 2000 + n, CAMERA, 80).client("S").server("SA").packets
    assert outline(detect(sent_by(packets, CAMERA) if answers_only else packets)) == [
        ("flood", None, CAMERA.ip)
    ]


@pytest.mark.parametrize(("held", "count"), [(False, 800), (True, 200)])
def test_too_many_connections(held, count):
    packets = attacks.connection_flood(START, LAPTOP, CAMERA, count=count, held=held)
    assert outline(detect(packets)) == [("flood", LAPTOP.ip, CAMERA.ip)]


def test_padding_in_an_exporters_byte_counts_is_no_conversation():
    packets = []
    for n, source in enumerate(FORGED[:500]):
        packets += Connection(START + n / 100, source, 2000 + n, CAMERA, 81).refused().packets
    batch = metered(packets)
    batch.flows["missing"], batch.flows["sbytes"], batch.flows["dbytes"] = Missing.PAYLOAD, 88, 88
    assert outline(detect(batch)) == [("flood", None, CAMERA.ip)]


def test_sampled_flows_count_for_the_packets_that_they_stand_for():
    batch = metered(
        attacks.flood(START, [STRANGER], CAMERA, 7777, kind="udp", count=40, rate=4, one_flow=True)
    )
    assert detect(batch) == []
    batch.flows["sampling"] = 1000
    assert outline(detect(batch)) == [("flood", STRANGER.ip, CAMERA.ip)]


@pytest.mark.parametrize("port", [80, None])
def test_a_flood_hides_no_other_attack_on_its_victim(port):
    packets = polling(PLUG) + attacks.flood(LATER, FORGED, CAMERA, port, count=12_000, rate=100)
    packets += attacks.scan(LATER + 20, PLUG, [CAMERA], range(1000, 1040), rate=1)
    packets += attacks.guessing(LATER + 30, STRANGER, CAMERA)
    assert outline(detect(packets)) == [
        ("flood", None, CAMERA.ip),
        ("scan", PLUG.ip, CAMERA.ip),
        ("brute_force", STRANGER.ip, CAMERA.ip),
    ]


def test_a_cameras_unanswered_stream_is_no_flood():
    rng = random.Random(1)
    frames = [udp_frame(CAMERA, 5004, LAPTOP, 5004, bytes(rng.randint(300, 1400))) for _ in range(97)]
    assert detect([Packet(START + n / 900, frames[n % 97]) for n in range(20_000)]) == []


def test_a_fleet_that_reconnects_at_once_is_no_flood():
    packets = []
    for n, device in enumerate(neighbours(400)):
        packets += call(START + n, device, CLOUD, 8883)
        for retry in range(4):
            packets += (
                Connection(START + 600 + 2 * retry, device, 4000 + retry, CLOUD, 8883).client("S").packets
            )
        packets += call(START + 610, device, CLOUD, 8883)
    assert detect(packets) == []


def test_a_fleet_that_reports_by_unanswered_datagrams_is_no_flood():
    packets = []
    for device in neighbours(800):
        packets += datagrams(START, device, 40_000, LAPTOP, 514, b"<14>up")
    assert detect(packets) == []
