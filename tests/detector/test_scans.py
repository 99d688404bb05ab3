import random

import pytest

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams, ping
from redshank.synthetic.packets import Host, dhcp
from redshank.synthetic.payloads import NTP_REQUEST
from redshank_core.flows import SECOND, Trait
from simulation import attacks
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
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
    outline,
    outside,
    polling,
    segment,
    sent_by,
    unanswered,
)
from tests.detector.zeek_log import as_zeek_log


@pytest.mark.parametrize("rate", [1 / 30, 2000])
@pytest.mark.parametrize("probe", attacks.PROBES)
def test_a_sweep_is_one_scan(probe, rate):
    packets = attacks.scan(START, CAMERA, neighbours(60), [23], probe=probe, rate=rate)
    assert outline(detect(packets)) == [("scan", CAMERA.ip, None)]


@pytest.mark.parametrize(("rate", "ports"), [(1 / 30, 30), (5000, 3000)])
@pytest.mark.parametrize("probe", ["syn", "connect", "ack", "udp"])
def test_a_port_scan_is_one_scan_and_no_flood(probe, rate, ports):
    packets = attacks.scan(START, STRANGER, [CAMERA], range(1, ports + 1), probe=probe, rate=rate, alive=1)
    (incident,) = detect(packets)
    assert outline([incident]) == [("scan", STRANGER.ip, CAMERA.ip)]
    assert (incident.severity, incident.device.ip) == ("high", CAMERA.ip)


def test_the_summary_counts_every_probe_and_compares_with_the_usual():
    sweep = attacks.scan(LATER, CAMERA, neighbours(212), [23], rate=212 / 240, alive=0)
    (incident,) = detect(polling(CAMERA) + sweep)
    assert incident.summary.startswith(
        "192.168.1.40 tried 212 hosts on port 23 in 4 minutes; it usually talks to 1"
    )
    assert (incident.flow_count, incident.severity, incident.src_verified) == (212, "critical", True)
    assert incident.first_seen.timestamp() == pytest.approx(sweep[0].time)
    assert incident.evidence.technique.id == "T1046"


@pytest.mark.parametrize("rate", [1 / 30, 100])
def test_a_worm_is_a_scan_and_not_also_a_new_service(rate):
    worm = attacks.scan(LATER, CAMERA, attacks.strangers(60, ROUTER_MAC), [2323], rate=rate, alive=0.05)
    assert outline(detect(polling(CAMERA) + worm)) == [("scan", CAMERA.ip, None)]


def test_a_slow_sweep_with_data_is_not_also_a_new_service():
    packets = polling(CAMERA)
    for n, host in enumerate(attacks.strangers(60, ROUTER_MAC)):
        packets += datagrams(LATER + 30 * n, CAMERA, 40_000, host, 6881, bytes(60))
    assert outline(detect(packets)) == [("scan", CAMERA.ip, None)]


def test_unanswered_time_servers_are_no_scan():
    packets = []
    for n, host in enumerate(attacks.strangers(40, ROUTER_MAC)):
        packets += datagrams(START + 20 * n, CAMERA, 123, host, 123, bytes(48))
    assert detect(packets) == []


def test_a_sweep_followed_by_a_port_scan_is_one_incident_on_that_host():
    packets = attacks.scan(START, LAPTOP, neighbours(250), [0], probe="arp", alive=0.05)
    packets += attacks.scan(START + 10, LAPTOP, [CAMERA], range(1, 1001), rate=500, alive=1)
    assert outline(detect(packets)) == [("scan", LAPTOP.ip, CAMERA.ip)]


def test_a_scan_over_ipv6():
    scanner, target = Host("2001:db8::1"), Host("2001:db8::2")
    (incident,) = detect(attacks.scan(START, scanner, [target], range(1, 100)))
    assert outline([incident]) == [("scan", scanner.ip, target.ip)]
    assert "ipv6.addr == 2001:db8::1" in incident.evidence.wireshark_filter


def test_the_answers_of_a_scanned_host_point_at_the_scanner():
    packets = attacks.scan(START, STRANGER, [CAMERA], range(1, 2000), rate=1000, alive=1)
    assert outline(detect(sent_by(packets, CAMERA))) == [("scan", STRANGER.ip, CAMERA.ip)]


@pytest.mark.parametrize("one_way", [False, True])
def test_browsing_is_no_scan(one_way):
    sites = attacks.strangers(300, ROUTER_MAC)
    packets = [packet for n, site in enumerate(sites) for packet in call(START + n / 10, LAPTOP, site)]
    assert detect(sent_by(packets, LAPTOP) if one_way else packets) == []


def test_a_phone_with_its_uplink_down_is_no_scan():
    assert (
        detect(attacks.scan(START, LAPTOP, attacks.strangers(40, ROUTER_MAC), [443], rate=2, alive=0)) == []
    )


def test_a_poller_whose_devices_all_go_down_is_no_scan():
    plcs = neighbours(50)
    packets = [packet for n, plc in enumerate(plcs) for packet in call(START + n, LAPTOP, plc, 502)]
    packets += attacks.scan(START + 600, LAPTOP, plcs, [502], alive=0)
    assert detect(packets) == []


def test_a_device_that_tries_its_clouds_whole_pool_is_no_scan():
    pool = [outside(f"52.9.{n}.7") for n in range(24)]
    packets = polling(CAMERA, port=8883, end=START + 7200)
    assert detect(packets + attacks.scan(START + 7300, CAMERA, pool, [8883], rate=1, alive=0)) == []


def test_a_monitor_that_pings_live_hosts_is_no_scan():
    assert (
        detect([p for n, host in enumerate(neighbours(200)) for p in ping(START + n / 50, LAPTOP, host)])
        == []
    )


def test_a_routers_arp_requests_for_an_outside_scanner_are_not_its_own_scan():
    packets = call(START, CAMERA, STRANGER)
    for n, host in enumerate(neighbours(100)):
        packets += arp_lookup(START + 30 + n / 10, GATEWAY, host, answered=False)
    assert detect(packets) == []


def test_answers_to_discovery_and_traceroute_are_no_port_scan():
    packets = []
    for n in range(60):
        packets += datagrams(START + n, CAMERA, 41_000, LAPTOP, 50_000 + n, bytes(320))
        packets += datagrams(START + n, LAPTOP, 42_000, STRANGER, 33_434 + n, bytes(2))
    assert detect(packets) == []


def test_a_small_stack_whose_client_ports_are_below_its_servers_is_no_scan():
    packets = []
    for n in range(100):
        connection = Connection(START + 5 * n, CAMERA, 1025 + n, STRANGER, 8883).open()
        packets += connection.ask(b"hello").answer(b"ok").close().packets[3:]
    assert detect(packets) == []


@pytest.mark.parametrize("size", [12, 90])
@pytest.mark.parametrize("port", [80, 443, 8883, 9543])
def test_retrying_a_clouds_pool_during_an_outage_is_no_scan(port, size):
    pool = [outside(f"52.{16 + n % 4}.{n}.9") for n in range(size)]
    retries = joined(unanswered(START + 3700 + 2 * n, CAMERA, pool[n % size], port) for n in range(360))
    assert detect(polling(CAMERA, port=port, end=START + HOUR) + retries) == []


@pytest.mark.parametrize(
    ("targets", "rate"),
    [
        (attacks.strangers(30, ROUTER_MAC), 1 / 30),
        ([outside(f"185.10.20.{n}") for n in range(1, 100)], 1),
        ([outside(f"185.10.{n}.1") for n in range(100)], 50),
    ],
    ids=["random", "one subnet", "one network"],
)
def test_a_worm_on_a_port_that_its_host_uses_is_a_scan(targets, rate):
    worm = attacks.scan(LATER, CAMERA, targets, [80], rate=rate, alive=0)
    assert outline(detect(polling(CAMERA, port=80) + worm)) == [("scan", CAMERA.ip, None)]


@pytest.mark.parametrize(("down", "hosts"), [(10, 50), (20, 100)])
def test_a_poller_with_some_devices_switched_off_is_no_scan(down, hosts):
    packets = joined(
        (unanswered if n < down else call)(START + 30 * round_ + n / 20, PLUG, plc, 502)
        for round_ in range(8)
        for n, plc in enumerate(neighbours(hosts))
    )
    assert detect(packets) == []


def test_a_dozen_refusals_in_a_minute_and_no_success_are_a_scan():
    packets = attacks.scan(START, PLUG, neighbours(12), [23], rate=1, alive=0)
    assert outline(detect(packets)) == [("scan", PLUG.ip, None)]


@pytest.mark.parametrize(("trait", "hosts"), [(Trait.UNFINISHED, 12), (Trait.EVICTED, 30)])
def test_attempts_whose_answer_nobody_waited_for_count_less(trait, hosts):
    batch = metered(attacks.scan(START, PLUG, neighbours(hosts), [502], rate=100, alive=0))
    batch.flows["traits"] = batch.flows["traits"] & ~Trait.UNFINISHED.value % 256 | trait.value
    batch.flows["released"] = batch.flows["end"].max() // SECOND
    assert detect(batch) == []
    batch.flows["released"] += 5
    assert outline(detect(batch)) == [("scan", PLUG.ip, None)]


def test_a_tcp_health_check_is_no_scan():
    packets = joined(
        Connection(START + 60 * minute + n / 5, LAPTOP, 30_000 + 80 * minute + n, host, 554)
        .open()
        .close()
        .packets
        for minute in range(5)
        for n, host in enumerate(neighbours(80))
    )
    assert detect(packets) == []


@pytest.mark.parametrize(
    "contact",
    [
        lambda time, host: ping(time, CAMERA, host),
        lambda time, host: arp_lookup(time, CAMERA, host),
        lambda time, host: datagrams(time, CAMERA, 40_000, host, 161, bytes(40), bytes(90)),
        lambda time, host: Connection(time, CAMERA, 40_000, host, 554).open().close().packets,
    ],
    ids=["ping", "arp", "snmp", "connect"],
)
def test_a_sweep_that_every_host_answers_is_a_scan_unless_it_is_a_habit(contact):
    first, second = (
        joined(contact(time + n / 10, host) for n, host in enumerate(neighbours(120)))
        for time in (START + HOUR, LATER)
    )
    assert outline(detect(polling(CAMERA) + second)) == [("scan", CAMERA.ip, None)]
    assert detect(polling(CAMERA) + first + second) == []


def test_a_poller_may_take_on_many_more_devices_at_once():
    packets = joined(
        datagrams(time + n / 10, LAPTOP, 47_808, host, 47_808, bytes(17), bytes(23))
        for time, count in ((START, 40), (LATER, 200))
        for n, host in enumerate(neighbours(count))
    )
    assert detect(packets) == []


def test_a_hubs_peers_excuse_only_the_port_that_it_uses_on_them():
    peers = neighbours(60)
    habit = joined(call(START + n, PLUG, peer, 9100) for n, peer in enumerate(peers)) + polling(PLUG)
    usual, new = (attacks.scan(LATER, PLUG, peers, [port], rate=1, alive=1) for port in (9100, 8000))
    assert detect(habit + usual) == []
    assert outline(detect(habit + new)) == [("scan", PLUG.ip, None)]


def test_a_worm_hides_nothing_else_that_its_host_does():
    packets = polling(CAMERA)
    for n, host in enumerate(attacks.strangers(1500, ROUTER_MAC)):
        packets += unanswered(LATER + n, CAMERA, host, (23, 23, 23, 2323, 443)[n % 5])
    packets += attacks.upload(LATER + 600, CAMERA, STRANGER, megabytes=8, seconds=60)
    packets += call(LATER + 900, CAMERA, STRANGER, 4444) + call(LATER + 1000, CAMERA, PLUG, 502)
    incidents = detect(packets)
    rules = [incident.evidence.rule for incident in incidents]
    assert rules == ["scan", "upload", "new_service", "new_neighbour"]
    assert [incident.dest_ip for incident in incidents] == [None, STRANGER.ip, STRANGER.ip, PLUG.ip]


def test_a_sweep_does_not_hide_the_command_that_follows_it():
    packets = polling(CAMERA) + call(LATER + 30, CAMERA, PLUG, 502)
    packets += attacks.scan(LATER, CAMERA, neighbours(60), [502], alive=0)
    assert [incident.kind for incident in detect(packets)] == ["scan", "new_behaviour"]


@pytest.mark.parametrize("read", [metered, as_zeek_log])
@pytest.mark.parametrize("flags", ["F", "", "FPU", "FA"])
def test_a_scan_with_odd_flags(flags, read):
    packets = [segment(START + port / 300, LAPTOP, 45_000, CAMERA, port, flags) for port in range(1, 500)]
    assert outline(detect(read(packets))) == [("scan", LAPTOP.ip, CAMERA.ip)]


@pytest.mark.parametrize("ports", [range(2000, 2600), random.Random(1).sample(range(1, 3000), 900)])
def test_a_methodical_udp_scan_with_data_is_no_flood(ports):
    probes = (
        datagrams(START + n / 300, LAPTOP, 45_000, CAMERA, port, bytes(40)) for n, port in enumerate(ports)
    )
    assert outline(detect(joined(probes))) == [("scan", LAPTOP.ip, CAMERA.ip)]


def test_a_strangers_sweep_with_long_sip_requests():
    probes = (
        datagrams(START + n, STRANGER, 5061, host, 5060, bytes(415)) for n, host in enumerate(neighbours(30))
    )
    assert outline(detect(joined(probes))) == [("scan", STRANGER.ip, None)]


@pytest.mark.parametrize("ports", [range(40_000, 40_100), random.Random(1).sample(range(1024, 65_536), 500)])
def test_punching_a_hole_through_a_viewers_nat_raises_nothing(ports):
    hellos = (
        datagrams(START + n / 200, CAMERA, 23_456, STRANGER, port, bytes(24)) for n, port in enumerate(ports)
    )
    assert detect(joined(hellos)) == []


@pytest.mark.parametrize(("apart", "expected"), [(15, []), (0.1, ["scan"])])
def test_a_blocked_pool_of_time_servers_is_no_scan_at_a_clients_pace(apart, expected):
    pool = enumerate(attacks.strangers(150, ROUTER_MAC))
    packets = joined(datagrams(START + apart * n, CAMERA, 40_000, host, 123, NTP_REQUEST) for n, host in pool)
    assert [incident.kind for incident in detect(packets)] == expected


@pytest.mark.parametrize("read", [metered, as_zeek_log])
@pytest.mark.parametrize("check", [ping, arp_lookup])
def test_a_dhcp_server_after_a_power_cut_is_no_scanner(check, read):
    packets = []
    for n, host in enumerate(neighbours(60)):
        packets += check(START + n / 2, LAPTOP, host, answered=False)
        packets += datagrams(START + n / 2 + 1, LAPTOP, 67, host, 68, dhcp(host, ack=True))
    assert detect(read(packets)) == []
    sweep = attacks.scan(START + 600, LAPTOP, neighbours(60, subnet=9), [0], probe="icmp", alive=0)
    assert outline(detect(read(packets + sweep))) == [("scan", LAPTOP.ip, None)]


@pytest.mark.parametrize(("sport", "port", "size"), [(5353, 5353, 150), (41_000, 1900, 320)])
def test_answering_the_searches_of_many_phones_is_no_scan(sport, port, size):
    phones = enumerate(neighbours(40))
    assert (
        detect(joined(datagrams(START + n, CAMERA, sport, host, port, bytes(size)) for n, host in phones))
        == []
    )


@pytest.mark.parametrize(("one_in", "expected"), [(5, []), (2, ["scan"])])
@pytest.mark.parametrize("ask", [ping, arp_lookup])
def test_a_monitor_may_find_some_of_its_hosts_down(ask, one_in, expected):
    hosts = enumerate(neighbours(100))
    packets = joined(ask(START + n / 10, LAPTOP, host, answered=n % one_in > 0) for n, host in hosts)
    assert [incident.kind for incident in detect(packets)] == expected


def test_ftp_downloads_and_the_reports_of_streams_are_no_port_scan():
    packets = []
    for n in range(60):
        packets += (
            Connection(START + n, LAPTOP, 40_000 + n, PLUG, 50_000 + n)
            .open()
            .answer(bytes(900))
            .close()
            .packets
        )
        for report in range(5):
            packets += datagrams(START + 20 * n + report, CAMERA, 6971, LAPTOP, 50_001 + 2 * n, bytes(56))
    assert detect(packets) == []


@pytest.mark.parametrize(
    ("probe", "port", "targets", "expected"),
    [
        ("syn", 23, attacks.strangers(100, ROUTER_MAC, seed=1), ["scan"]),
        ("icmp", 0, neighbours(100), ["scan"]),
        ("arp", 0, neighbours(100), ["scan"]),
        ("syn", 443, attacks.strangers(100, ROUTER_MAC), []),
    ],
)
def test_thousands_of_usual_peers_excuse_an_outage_but_no_sweep(probe, port, targets, expected):
    sites = enumerate(attacks.strangers(3000, ROUTER_MAC))
    packets = joined(call(START + 20 * n, LAPTOP, site) for n, site in sites)
    packets += attacks.scan(LATER, LAPTOP, targets, [port], probe=probe, alive=0)
    assert [incident.kind for incident in detect(packets)] == expected
