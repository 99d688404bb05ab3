from dataclasses import replace

import pytest

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams
from redshank.synthetic.packets import BROADCAST, Host, Packet, dhcp, icmp, ip_frame, udp_frame
from redshank.synthetic.payloads import dns_query, dns_reply
from redshank_core.flows import Family
from redshank_core.vocabulary import Proto
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    DAY,
    GATEWAY,
    HOUR,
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
    new_detector,
    outline,
    outside,
    polling,
    unanswered,
)

HABIT = polling(CAMERA)


def test_a_new_outbound_service_is_noticed_after_a_day_and_not_before():
    assert detect(HABIT + call(START + 23 * HOUR, CAMERA, STRANGER, 4444)) == []
    incidents = detect(HABIT + call(START + 24 * HOUR + 60, CAMERA, STRANGER, 4444))
    assert outline(incidents) == [("new_behaviour", CAMERA.ip, STRANGER.ip)]


@pytest.mark.parametrize("port", [443, 4444])
@pytest.mark.parametrize(("period", "jitter"), [(20, 0.5), (300, 0.3), (1800, 0.1)])
def test_a_beacon_to_a_new_peer_is_one_incident(port, period, jitter):
    beacon = attacks.beacon(LATER, CAMERA, STRANGER, port, period=period, jitter=jitter, count=30)
    (incident,) = detect(HABIT + beacon)
    assert outline([incident]) == [("beacon", CAMERA.ip, STRANGER.ip)]
    assert incident.flow_count == 30


def test_a_connection_held_to_a_new_peer_is_a_beacon():
    connection = Connection(LATER, CAMERA, 40_000, STRANGER, 443).open()
    for _ in range(200):
        connection.wait(45).ask(b"ping").answer(b"pong")
    assert outline(detect(HABIT + connection.packets)) == [("beacon", CAMERA.ip, STRANGER.ip)]


@pytest.mark.parametrize(("server", "port"), [(STRANGER, 443), (STRANGER, 9001), (CLOUD, 443)])
def test_an_unusual_upload_is_one_incident(server, port):
    (incident,) = detect(HABIT + attacks.upload(LATER, CAMERA, server, port, megabytes=30, seconds=900))
    assert outline([incident]) == [("exfiltration", CAMERA.ip, server.ip)]
    assert incident.evidence.observations[0].observed > 100 * incident.evidence.observations[0].usual


def test_data_that_an_outside_client_pulls_is_an_upload_too():
    pull = call(LATER, STRANGER, CAMERA, 554, answered=8_000_000)
    assert outline(detect(HABIT + pull)) == [("exfiltration", CAMERA.ip, STRANGER.ip)]


def test_an_upload_like_those_of_the_first_day_raises_nothing():
    packets = HABIT + attacks.upload(START + HOUR, CAMERA, CLOUD, megabytes=8)
    assert detect(packets + attacks.upload(LATER, CAMERA, outside("52.7.7.7"), megabytes=12)) == []


@pytest.mark.parametrize("port", [22, 23, 102, 502, 4840, 44818])
def test_a_first_connection_to_a_neighbours_admin_port(port):
    packets = HABIT + call(START + HOUR, CAMERA, LAPTOP, port) + call(LATER, CAMERA, LAPTOP, port)
    assert outline(detect(packets + call(LATER, CAMERA, PLUG, port))) == [
        ("new_behaviour", CAMERA.ip, PLUG.ip)
    ]


def test_a_device_that_was_infected_before_we_came():
    (irc,) = detect(attacks.irc_bot(START, CAMERA, STRANGER, port=2407))
    (odd,) = detect(attacks.beacon(START, CAMERA, STRANGER, 48_101, count=150))
    assert outline([irc, odd]) == [("beacon", CAMERA.ip, STRANGER.ip)] * 2
    assert (irc.severity, odd.severity) == ("high", "low")


@pytest.mark.parametrize("port", [443, 8883])
@pytest.mark.parametrize("stay", [600, 5 * HOUR, 30 * HOUR])
def test_a_cloud_that_rotates_its_addresses_raises_nothing(stay, port):
    def server(time):
        return outside(f"52.{(time - START) // stay % 250}.{(time - START) // stay // 250}.9")

    assert detect(polling(CAMERA, server, port, end=START + 3 * DAY, period=600)) == []


def test_a_reconnect_storm_raises_nothing():
    storm = [packet for n in range(152) for packet in call(LATER + n * 0.4, CAMERA, outside("52.8.8.8"))]
    assert detect(HABIT + storm) == []


@pytest.mark.parametrize("start", [START, LATER])
@pytest.mark.parametrize("port", [443, 8883, 23, 9543])
def test_retrying_one_unreachable_address_is_at_most_one_beacon(port, start):
    packets = list(HABIT)
    for n in range(1000):
        packets += (
            Connection(start + 5 * n, CAMERA, 2000 + n, STRANGER, port).client("S").retransmit(1).packets
        )
    assert [incident.kind for incident in detect(packets)] in ([], ["beacon"])


def test_a_device_with_a_new_lease_keeps_its_history_and_its_name():
    moved = Host("192.168.1.99", CAMERA.hardware.hex(":"))
    booting = replace(moved, ip="0.0.0.0")
    packets = polling(CAMERA, end=LATER) + polling(moved, start=LATER + 10)
    packets += datagrams(LATER, booting, 68, BROADCAST, 67, dhcp(moved, name=b"door-cam\x1b[2J"))
    packets += datagrams(LATER + 1, GATEWAY, 67, moved, 68, dhcp(moved, ack=True))
    assert detect(packets) == []
    (incident,) = detect(packets + call(LATER + 600, moved, STRANGER, 4444))
    assert (incident.src_ip, incident.device.mac) == (moved.ip, moved.mac)
    assert incident.device.name == "door-cam\ufffd[2J"


def test_a_neighbour_with_a_new_lease_is_the_same_neighbour():
    moved = Host("192.168.1.99", PLUG.hardware.hex(":"))
    packets = polling(CAMERA, lambda time: PLUG if time < LATER else moved, 502)
    assert detect(packets + arp_lookup(LATER - 60, moved, GATEWAY)) == []


def test_devices_behind_a_router_each_have_their_own_baseline():
    one, other = (Host(ip, "02:bb:00:00:00:01") for ip in ("192.168.7.1", "192.168.7.2"))
    packets = polling(one)[2:] + polling(other, port=8883, start=START + 60)[2:]
    (incident,) = detect(packets + call(LATER, one, CLOUD, 8883))
    assert (incident.src_ip, incident.device.mac) == (one.ip, None)


def test_local_multicast_raises_nothing():
    packets = list(HABIT)
    for n in range(600):
        time = LATER + n / 50
        packets.append(Packet(time, udp_frame(CAMERA, 5353, Host("224.0.0.251"), 5353, bytes(60), n)))
        packets.append(Packet(time, udp_frame(CAMERA, 2000 + n, Host("239.255.255.250"), 1900, bytes(90))))
        packets.append(Packet(time, ip_frame(CAMERA, Host(f"239.1.1.{n % 200}"), Proto.IGMP, icmp(0x16))))
    assert detect(packets) == []


def test_a_roll_out_is_one_incident():
    packets = []
    for n, device in enumerate(neighbours(20)):
        packets += polling(device, period=4 * HOUR)
        packets += polling(device, STRANGER, 5671, start=LATER + 600 * n, period=HOUR)
    (incident,) = detect(packets)
    assert (incident.src_ip, incident.dest_ip, incident.device) == (None, STRANGER.ip, None)
    assert incident.summary.startswith("20 devices")


def test_traffic_in_an_incident_is_never_learnt():
    packets = polling(CAMERA, end=START + 25 * DAY, period=6 * HOUR)
    for day in (2, 3, 4, 20):
        packets += call(START + day * DAY, CAMERA, STRANGER, 4444)
    assert [incident.flow_count for incident in detect(packets)] == [3, 1]


def test_a_computer_is_not_reported_for_each_new_port():
    packets = polling(LAPTOP)
    for n, server in enumerate(attacks.strangers(80, ROUTER_MAC)):
        packets += call(START + n * 1800, LAPTOP, server, 3000 + n)
    assert detect(packets) == []


def test_a_radio_device_is_judged_by_its_baseline_alone():
    batch = metered(polling(CAMERA)[2:] + call(LATER, CAMERA, PLUG))
    batch.flows["family"], batch.flows["proto"] = Family.ZIGBEE, Proto.ZIGBEE
    batch.flows["src_mac"] = batch.flows["dst_mac"] = 0
    (incident,) = detect(batch)
    assert (incident.kind, incident.category, incident.flow_count) == ("new_behaviour", None, 1)


def moving(stay):
    def server(time):
        move = (time - START) // stay
        return outside(f"{(52, 54, 3, 18, 34, 35, 44, 13)[move % 8]}.{20 + move}.1.9")

    return server


@pytest.mark.parametrize("fixed_period", [600, 1800])
@pytest.mark.parametrize("stay", [12 * HOUR, 2 * DAY])
def test_a_rotating_address_beside_a_fixed_one_raises_nothing(stay, fixed_period):
    packets = polling(CAMERA, moving(stay), end=START + 3 * DAY, period=600)
    assert detect(packets + polling(CAMERA, start=START + 7, end=START + 3 * DAY, period=fixed_period)) == []


def test_a_device_may_be_off_between_two_addresses():
    packets = polling(CAMERA, outside("3.1.1.1"), start=START + 7, end=LATER, period=600)
    assert detect(HABIT + packets + polling(CAMERA, STRANGER, start=LATER + 3 * HOUR, period=600)) == []


@pytest.mark.parametrize("period", [300, 1800])
def test_a_beacon_from_a_device_with_many_peers(period):
    packets = joined(
        polling(CAMERA, outside(f"{20 + n}.1.1.1"), start=START + 17 * n, period=HOUR) for n in range(20)
    )
    packets += attacks.beacon(LATER, CAMERA, STRANGER, period=period, count=20)
    assert outline(detect(packets)) == [("beacon", CAMERA.ip, STRANGER.ip)]


def test_a_beacon_in_step_with_a_rotating_habit_that_carries_on():
    habit = polling(CAMERA, lambda time: outside(f"52.16.{(time - START) // 1800}.9"), period=300)
    packets = habit + attacks.beacon(LATER + 100, CAMERA, STRANGER, period=300, count=30)
    assert outline(detect(packets)) == [("beacon", CAMERA.ip, STRANGER.ip)]


@pytest.mark.parametrize("port", [53, 123])
def test_a_beacon_on_the_tcp_port_of_names_or_time(port):
    packets = HABIT + attacks.beacon(LATER, CAMERA, STRANGER, port, count=20)
    assert outline(detect(packets)) == [("beacon", CAMERA.ip, STRANGER.ip)]


def test_regular_lookups_over_tcp_on_a_new_resolver_raise_nothing():
    query, reply = (
        len(body).to_bytes(2) + body for body in (dns_query("a.example"), dns_reply("a.example", CLOUD))
    )
    lookups = (Connection(LATER + 60 * n, CAMERA, 4000 + n, STRANGER, 53).open() for n in range(20))
    assert detect(HABIT + joined(each.ask(query).answer(reply).close().packets for each in lookups)) == []


def test_a_roll_out_from_many_networks_is_one_incident_that_hides_no_beacon():
    mirrors, fleet, packets = attacks.strangers(8, ROUTER_MAC), neighbours(16), []
    for n, device in enumerate(fleet):
        packets += polling(device, port=8883, period=4 * HOUR) + call(LATER + 30 * n, device, mirrors[n % 8])
    assert outline(detect(packets)) == [("new_behaviour", None, None)]
    packets += attacks.beacon(LATER + HOUR, fleet[3], STRANGER, count=10)
    assert outline(detect(packets))[1:] == [("beacon", fleet[3].ip, STRANGER.ip)]


@pytest.mark.parametrize("tried", [arp_lookup(START, CAMERA, GATEWAY), call(START, CAMERA, CLOUD)])
def test_a_device_that_was_seen_once_and_put_away_is_learnt_when_it_wakes(tried):
    woken = START + 47 * HOUR
    packets = tried + polling(CAMERA, start=woken, end=woken + 2 * DAY)
    packets += polling(CAMERA, outside("34.1.1.1"), 8883, start=woken + 60, end=woken + 2 * DAY)
    packets += call(woken + 25 * HOUR, CAMERA, STRANGER, 4444)
    assert outline(detect(packets)) == [("new_behaviour", CAMERA.ip, STRANGER.ip)]


def test_going_round_a_clouds_addresses_during_an_outage_is_no_beacon():
    pool = [outside(f"52.{16 + n % 4}.{n}.9") for n in range(12)]
    retries = joined(unanswered(LATER + 5 * n, CAMERA, pool[n % 12], 443) for n in range(360))
    assert detect(polling(CAMERA, end=LATER) + retries) == []


def test_a_channel_that_was_already_open_when_we_came():
    connection = Connection(START, CAMERA, 40_000, STRANGER, 1312).open()
    for _ in range(130):
        connection.wait(60).ask(b"\0\0").answer(b"\0\0")
    assert outline(detect(connection.packets[3:])) == [("beacon", CAMERA.ip, STRANGER.ip)]


def test_a_beacon_between_two_calls_of_a_slow_habit_on_its_port():
    packets = polling(CAMERA, port=8883, period=6 * HOUR) + attacks.beacon(LATER + 60, CAMERA, STRANGER, 8883)
    assert outline(detect(packets)) == [("beacon", CAMERA.ip, STRANGER.ip)]


def test_short_calls_do_not_take_over_from_a_held_connection():
    held = Connection(START, CAMERA, 40_000, CLOUD, 443).open()
    for _ in range(60):
        held.wait(120).ask(b"ping").answer(b"pong")
    packets = polling(PLUG) + held.close().packets + attacks.beacon(LATER, CAMERA, STRANGER, count=20)
    assert outline(detect(packets)) == [("beacon", CAMERA.ip, STRANGER.ip)]


def office_hours(days):
    starts = (START + day * DAY + 9 * HOUR for day in range(days))
    return joined(polling(CAMERA, start=start, end=start + 8 * HOUR, period=HOUR) for start in starts)


@pytest.mark.parametrize(
    ("day", "hour", "severity"), [(8, 3, "medium"), (8, 12, "low"), (8, 8, "low"), (3, 3, "low")]
)
def test_a_small_change_weighs_more_at_an_hour_that_has_been_silent_for_a_week(day, hour, severity):
    detector = new_detector()
    (incident,) = detect(
        office_hours(9) + call(START + day * DAY + hour * HOUR, CAMERA, CLOUD, 8883), detector
    )
    assert incident.severity == severity
    assert ("otherwise silent" in incident.summary) == (severity == "medium")
    assert detector.profiles("lab")[0].active_hours_utc == tuple(range(9, 17))


def test_a_habit_at_an_unusual_hour_raises_nothing():
    assert detect(office_hours(9) + call(START + 8 * DAY + 3 * HOUR, CAMERA, CLOUD)) == []


@pytest.mark.parametrize(("hops", "habit"), [(0, True), (9, False)])
def test_over_ipv6_the_router_is_no_device_and_a_global_address_can_be_ours(hops, habit):
    camera, plug = (Host(f"2001:db8::{n}", host.hardware.hex(":")) for n, host in ((1, CAMERA), (2, PLUG)))
    cloud, stranger = (Host(ip, ROUTER_MAC, ttl=64 - hops) for ip in ("2a05::1", "2a07::9"))
    packets = joined(arp_lookup(START + n, host, LAPTOP) for n, host in enumerate((GATEWAY, CAMERA, PLUG)))
    for time in range(START + 60, LATER, HOUR):
        packets += call(time, camera, cloud if habit else plug, 8883) + call(time, plug, camera, 8883)
    packets += attacks.guessing(LATER, stranger, camera) + call(LATER + 900, camera, plug, 502)
    guessing, contact = detect(packets)
    assert (guessing.severity, guessing.device.mac) == ("high", camera.mac)
    assert contact.evidence.rule == "new_neighbour"
