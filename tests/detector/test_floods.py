import random
from dataclasses import replace

import pytest

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams
from redshank.synthetic.packets import Host, Packet, icmp, ip, ip_frame, udp, udp_frame
from redshank.synthetic.payloads import http_request, http_response
from redshank_core.flows import Missing
from redshank_core.vocabulary import Proto
from simulation import attacks
from simulation.metering import metered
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
    joined,
    neighbours,
    outline,
    outside,
    polling,
    segment,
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


def test_a_victim_is_no_scanner_for_asking_where_forged_neighbours_are():
    forged = [Host(f"192.168.1.{n}", LAPTOP.hardware.hex(":")) for n in range(50, 250)]
    packets = attacks.flood(START, forged, CAMERA, 554, count=4000, rate=100)
    for n, source in enumerate(forged):
        packets += arp_lookup(START + 0.01 + n / 100, CAMERA, source, answered=False)
    assert outline(detect(packets)) == [("flood", None, CAMERA.ip)]


@pytest.mark.parametrize(
    ("hosts", "ports", "victim"),
    [
        ([STRANGER], range(1, 1025), STRANGER.ip),
        ([outside(f"185.10.20.{n}") for n in range(1, 255)], [80], None),
    ],
    ids=["ports", "hosts"],
)
def test_probes_that_keep_coming_back_to_their_targets_are_a_flood(hosts, ports, victim):
    rounds = 12_000 // (len(hosts) * len(ports))
    packets = attacks.scan(START, CAMERA, hosts, list(ports) * rounds, rate=500, alive=0)
    assert outline(detect(packets)) == [("flood", CAMERA.ip, victim)]


def test_a_large_port_scan_that_tries_each_port_twice_stays_a_scan():
    packets = attacks.scan(START, CAMERA, [STRANGER], list(range(1, 6000)) * 2, rate=2000, alive=0)
    assert outline(detect(packets)) == [("scan", CAMERA.ip, STRANGER.ip)]


def test_an_outside_port_scan_shows_through_a_flood_on_random_ports():
    packets = attacks.flood(START, FORGED, CAMERA, None, count=9000, rate=200)
    packets += attacks.scan(START + 20, STRANGER, [CAMERA], range(1, 201), rate=10, alive=1)
    assert outline(detect(packets)) == [("flood", None, CAMERA.ip), ("scan", STRANGER.ip, CAMERA.ip)]


def test_bots_that_hit_well_known_ports_by_chance_are_no_scanners():
    packets = attacks.flood(START, FORGED[:12], CAMERA, None, count=18_000, rate=1000)
    assert outline(detect(packets)) == [("flood", None, CAMERA.ip)]


@pytest.mark.parametrize(("smallest", "expected"), [(1, [("flood", STRANGER.ip, CAMERA.ip)]), (1100, [])])
def test_fast_datagrams_of_any_size_from_outside_are_a_flood_unless_full_as_video_is(smallest, expected):
    rng = random.Random(1)
    frames = [
        udp_frame(STRANGER, 40_000, CAMERA, 5004, bytes(rng.randint(smallest, 1400))) for _ in range(97)
    ]
    assert outline(detect([Packet(START + n / 2000, frames[n % 97]) for n in range(9000)])) == expected


def test_data_that_is_pushed_into_a_connection_and_never_acknowledged():
    connection = Connection(START, STRANGER, 40_000, CAMERA, 80, gap=0.0005).open()
    for _ in range(9000):
        connection.client("PA", bytes(512))
    (incident,) = detect(connection.packets)
    assert outline([incident]) == [("flood", STRANGER.ip, CAMERA.ip)]
    assert incident.evidence.rule == "packet_flood"
    assert detect(sent_by(connection.packets, STRANGER)) == []


@pytest.mark.parametrize("one_way", [False, True])
def test_a_controllers_cyclic_io_is_no_flood(one_way):
    out, back = udp_frame(PLUG, 2222, CAMERA, 2222, bytes(24)), udp_frame(CAMERA, 2222, PLUG, 2222, bytes(40))
    packets = [Packet(START + n / 1000, back if n % 2 else out) for n in range(20_000)]
    assert detect(sent_by(packets, PLUG) if one_way else packets) == []


def test_a_gre_flood_with_random_addresses_inside():
    packets = []
    for n in range(3000):
        inner = ip(FORGED[n], FORGED[-n - 1], Proto.UDP, udp(2000 + n, 9000 + n, bytes(512)))
        packets.append(Packet(START + n / 1000, ip_frame(CAMERA, STRANGER, 47, b"\0\0\x08\0" + inner, n)))
    assert outline(detect(packets)) == [("flood", CAMERA.ip, STRANGER.ip)]


@pytest.mark.parametrize("victim", [PLUG, STRANGER])
@pytest.mark.parametrize("flags", ["R", "FR", "SA"])
def test_a_flood_of_what_look_like_answers_to_a_servers_port(flags, victim):
    packets = [segment(START + n / 1000, CAMERA, 2000 + n, victim, 80, flags) for n in range(1000)]
    assert outline(detect(packets)) == [("flood", CAMERA.ip, victim.ip)]


def test_icmp_errors_by_the_thousand_are_a_flood_unless_they_answer_one():
    errors = [
        Packet(START + n / 3000, ip_frame(CAMERA, PLUG, Proto.ICMP, icmp(3, 3), n)) for n in range(12_000)
    ]
    assert outline(detect(errors)) == [("flood", CAMERA.ip, PLUG.ip)]
    cause = attacks.flood(START, [PLUG], CAMERA, 7777, kind="udp", count=6000, rate=1500, one_flow=True)
    assert outline(detect(errors + cause)) == [("flood", PLUG.ip, CAMERA.ip)]


@pytest.mark.parametrize(("answer", "expected"), [(900, ["flood"]), (90, [])])
def test_our_device_as_an_amplifier(answer, expected):
    asked = (
        datagrams(START + n / 250, STRANGER, 4444, CAMERA, 1900, bytes(90), bytes(answer))
        for n in range(2000)
    )
    assert [incident.kind for incident in detect(joined(asked))] == expected


@pytest.mark.parametrize(("pause", "expected"), [(0, ["flood"]), (0.5, [])])
def test_requests_in_connections_that_are_kept_alive(pause, expected):
    packets = []
    for n in range(10):
        connection = Connection(START, STRANGER, 3000 + n, CAMERA, 80).open()
        for _ in range(150):
            connection.ask(http_request()).answer(http_response(100)).wait(pause)
        packets += connection.close().packets
    assert [incident.kind for incident in detect(packets)] == expected


@pytest.mark.parametrize(("answer", "expected"), [(b"", ["flood"]), (b"ok", [])])
def test_connections_that_pile_up_slowly_and_are_never_served(answer, expected):
    opened = (Connection(START + n / 4, LAPTOP, 3000 + n, CAMERA, 80).open() for n in range(300))
    packets = joined(each.ask(b"GET / HTTP/1.1\r\n").answer(answer).packets for each in opened)
    assert [incident.kind for incident in detect(packets)] == expected


@pytest.mark.parametrize(("size", "answer"), [(1316, None), (516, bytes(4))], ids=["MPEG", "TFTP"])
def test_what_is_sent_in_blocks_of_one_size_is_no_flood(size, answer):
    blocks = (
        datagrams(START + n / 800, CAMERA, 30_000, LAPTOP, 50_000, bytes(size), answer) for n in range(5000)
    )
    assert detect(joined(blocks)) == []


def test_a_flood_on_a_neighbours_admin_port_is_not_also_a_first_contact():
    packets = polling(CAMERA) + attacks.flood(LATER, [CAMERA], PLUG, 23, count=500)
    assert outline(detect(packets)) == [("flood", CAMERA.ip, PLUG.ip)]


def test_a_slow_flood_of_small_datagrams_on_random_ports_is_not_also_a_scan():
    packets = attacks.flood(START, [LAPTOP], CAMERA, None, kind="udp", count=1000, rate=40, size=16)
    assert outline(detect(packets)) == [("flood", LAPTOP.ip, CAMERA.ip)]
