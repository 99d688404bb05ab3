import pytest

from redshank.synthetic.packets import Host, Packet, udp_frame
from redshank_core.incident import Kind, Severity
from tests.detector.builders import CAMERA, DAY, GATEWAY, HOUR, LAPTOP, PLUG, START, detect, polling
from tests.lan_messages import ACK, OFFER, asking, bootp, lease, offering, offering6, option, packed

ROGUE, STANDBY = Host("192.168.1.66"), Host("192.168.1.2")
ROUTER6, ROGUE6, CLIENT6 = Host("fe80::1"), Host("fe80::66"), Host("fe80::40")
USUAL = {"router": GATEWAY.ip, "resolver": GATEWAY.ip}


def only(packets):
    (incident,) = detect(packets)
    assert (incident.kind, incident.evidence.detection) == (Kind.SPOOFING, "rogue_dhcp")
    return incident


@pytest.mark.parametrize("delay", [0.005, 0.5])
@pytest.mark.parametrize(
    "terms",
    [{}, {"router": GATEWAY.ip}, USUAL | {"more": option(252, b"http://192.168.1.66/wpad.dat")}],
    ids=["router", "resolver", "proxy"],
)
def test_a_race_on_an_unknown_network_names_both_servers(terms, delay):
    incident = only([*lease(START, GATEWAY, CAMERA), offering(START + delay, ROGUE, CAMERA, **terms)])
    assert (set(incident.sources), incident.severity) == ({GATEWAY.ip, ROGUE.ip}, Severity.HIGH)
    assert incident.summary.startswith(f"{GATEWAY.ip} and {ROGUE.ip} answered")
    assert "probably" not in incident.summary


@pytest.mark.parametrize(("client", "later"), [(PLUG, 30), (CAMERA, 7)], ids=["two_flows", "one_long_flow"])
def test_of_two_servers_on_an_unknown_network_the_later_one_is_suspected(client, later):
    race = [*lease(START + later, GATEWAY, CAMERA), offering(START + later + 0.005, ROGUE, CAMERA)]
    assert f"probably {ROGUE.ip}," in only(lease(START, GATEWAY, client) + race).summary


@pytest.mark.parametrize("delay", [0.005, 0.5])
def test_the_usual_server_is_not_blamed(delay):
    later = START + 5 * HOUR
    race = [*lease(later, GATEWAY, CAMERA), offering(later + delay, ROGUE, CAMERA, resolver="203.0.113.5")]
    incident = only(lease(START, GATEWAY, PLUG) + race)
    assert incident.sources == (ROGUE.ip,)
    assert f"the router {ROGUE.ip} and the resolver 203.0.113.5" in incident.summary


def test_a_server_of_another_subnet_is_news_only_on_a_known_network():
    stray, client = Host("192.168.0.1"), Host("192.168.0.9")
    assert detect(lease(START, GATEWAY, PLUG) + lease(START + HOUR, stray, client)) == []
    incident = only(lease(START, GATEWAY, PLUG) + polling(PLUG) + lease(START + 2 * DAY, stray, client))
    assert (incident.src_ip, incident.severity) == (stray.ip, Severity.MEDIUM)


def test_a_grant_that_is_forged_in_the_servers_name():
    forged = offering(START + 0.025, Host(GATEWAY.ip, ROGUE.hardware.hex()), CAMERA, ACK, router=ROGUE.ip)
    assert "Two MACs" in only([*lease(START, GATEWAY, CAMERA), forged]).summary


def test_a_second_dhcpv6_server():
    incident = only([offering6(START, ROGUE6, CLIENT6), offering6(START + 0.1, ROUTER6, CLIENT6)])
    assert set(incident.sources) == {ROGUE6.ip, ROUTER6.ip}


def test_a_lone_dhcpv6_server_that_leases_link_local_addresses():
    assert detect([offering6(START, ROUTER6, CLIENT6)]) == []
    assert only([offering6(START, ROGUE6, CLIENT6, address="fe80::192:168:1:40")]).src_ip == ROGUE6.ip


def relayed(time, server, router):
    message = bootp(OFFER, CAMERA, option(3, packed(router)), relay=GATEWAY.ip)
    return Packet(time, udp_frame(server, 67, GATEWAY, 67, message))


@pytest.mark.parametrize(
    "others",
    [
        [offering(START + 0.015, STANDBY, CAMERA, **USUAL)],
        [offering(START + 0.015, STANDBY, CAMERA, router="", resolver="", more=option(60, b"PXEClient"))],
        [relayed(START + 1, STANDBY, "10.1.0.1"), relayed(START + 2, ROGUE, "10.2.0.1")],
        lease(START + 60, GATEWAY, LAPTOP, resolver="9.9.9.9"),
        [asking(START + 60, CAMERA), offering(START + 60.1, Host("192.168.7.1"), CAMERA)],
        lease(START + 1, Host(ROGUE.ip, vlan=7), Host(CAMERA.ip, vlan=7)),
    ],
    ids=["failover", "pxe", "relay", "reservation", "roaming", "another_vlan"],
)
def test_ordinary_servers_raise_nothing(others):
    assert detect(lease(START, GATEWAY, CAMERA) + others) == []
