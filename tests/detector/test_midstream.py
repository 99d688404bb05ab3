"""Captures that begin in the middle of connections, and hold one direction of them."""

import pytest

from redshank.synthetic.conversations import Connection
from redshank.synthetic.packets import Packet, ip_frame, tcp
from redshank_core.vocabulary import Proto
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    LAPTOP,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    call,
    detect,
    neighbours,
    outline,
    segment,
    sent_by,
)
from tests.detector.zeek_log import as_zeek_log

EARLIER = call(START - 100, PLUG, CLOUD)


def stamped_ack(sender, sport, receiver, port):
    header = bytearray(tcp(sport, port, "A") + b"\x01\x01\x08\x0a" + bytes(8))
    header[12] = 0x80
    return ip_frame(sender, receiver, Proto.TCP, bytes(header))


@pytest.mark.parametrize("sides", [[CAMERA], [CLOUD], [CAMERA, CLOUD]], ids=["acks", "data", "both"])
def test_a_download_that_was_under_way_is_no_flood(sides):
    connection = Connection(START, CAMERA, 40_000, CLOUD, 443, gap=0.0002)
    for _ in range(5000):
        connection.answer(bytes(1460))
    assert detect(sent_by(connection.packets, *sides)) == []


def test_a_download_that_resumes_later_is_no_flood():
    connection = Connection(START, CAMERA, 40_000, CLOUD, 443, gap=0.0002).answer(bytes(1460 * 5000))
    ack = stamped_ack(CAMERA, 40_000, CLOUD, 443)
    assert detect(EARLIER + sent_by(connection.packets, CLOUD)) == []
    assert detect(EARLIER + [Packet(START + n / 2000, ack) for n in range(5000)]) == []


@pytest.mark.parametrize("size", [0, 1400])
def test_acks_to_a_server_that_begin_later_are_a_flood(size):
    flood = attacks.flood(
        START, [STRANGER], CAMERA, 443, kind="ack", count=6000, rate=2000, size=size, one_flow=True
    )
    assert outline(detect(EARLIER + flood)) == [("flood", STRANGER.ip, CAMERA.ip)]


def test_keep_alives_to_many_clouds_are_no_scan():
    sites = enumerate(attacks.strangers(80, ROUTER_MAC))
    assert detect([segment(START + n, LAPTOP, 40_000 + n, site, 443, "A") for n, site in sites]) == []


def test_a_pollers_keep_alives_are_no_scan():
    plcs = enumerate(neighbours(80))
    assert detect([Packet(START + n, stamped_ack(LAPTOP, 40_000 + n, plc, 502)) for n, plc in plcs]) == []


def test_acks_for_a_round_of_polling_just_before_the_capture_are_no_scan():
    plcs = enumerate(neighbours(40))
    assert detect([segment(START + n / 200, LAPTOP, 40_000 + n, plc, 502, "A") for n, plc in plcs]) == []


def test_keep_alives_from_many_outside_clients_are_no_flood():
    clients = enumerate(attacks.strangers(600, ROUTER_MAC))
    assert (
        detect([Packet(START + n / 60, stamped_ack(each, 40_000, LAPTOP, 8883)) for n, each in clients]) == []
    )


def test_a_fleets_keep_alives_are_no_flood():
    fleet = enumerate(neighbours(600))
    assert detect([segment(START + n / 60, device, 40_000, CLOUD, 8883, "A") for n, device in fleet]) == []


@pytest.mark.parametrize("read", [metered, as_zeek_log])
@pytest.mark.parametrize(
    ("source", "victim", "size"), [(STRANGER, CAMERA, 0), (LAPTOP, CAMERA, 1400), (CAMERA, STRANGER, 512)]
)
def test_a_flood_of_acks_that_was_under_way_is_no_transfer(source, victim, size, read):
    flood = attacks.flood(
        START, [source], victim, 80, kind="ack", count=6000, rate=2000, size=size, one_flow=True
    )
    assert outline(detect(read(flood))) == [("flood", source.ip, victim.ip)]


def test_a_fast_sweep_of_web_servers_by_ack_is_no_round_of_keep_alives():
    sweep = attacks.scan(START, CAMERA, attacks.strangers(200, ROUTER_MAC), [80], probe="ack", alive=0)
    assert outline(detect(sweep)) == [("scan", CAMERA.ip, None)]
