"""One range on two VLANs, and one conversation under two tags."""

from dataclasses import replace

import pytest

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams
from redshank.synthetic.packets import Host, Packet, udp_frame
from tests.sensors.builders import CAMERA, CLOUD, HUB, T0, counts, ends, flows_of, mac, one_flow

ROUTER = "02:00:00:00:00:01"


def on(vlan, host, hardware=None):
    return replace(host, vlan=vlan, mac=hardware or f"02:00:00:{vlan:02x}:00:{host.address[-1]:02x}")


TALKS = {
    "arp": lambda time, vlan: arp_lookup(time, on(vlan, CAMERA), on(vlan, HUB)),
    "arp from one router": lambda time, vlan: arp_lookup(time, on(vlan, HUB, ROUTER), on(vlan, CAMERA)),
    "udp": lambda time, vlan: datagrams(time, on(vlan, CAMERA), 5000, on(vlan, HUB), 53, b"q", b"a"),
    "udp through one router": lambda time, vlan: datagrams(
        time, on(vlan, CAMERA), 123, on(vlan, CLOUD, ROUTER), 123, b"q", b"a"
    ),
    "tcp": lambda time, vlan: Connection(time, on(vlan, CAMERA), 5000, on(vlan, HUB), 80).open().packets,
}


@pytest.mark.parametrize("later", [0, 0.0015, 1])
@pytest.mark.parametrize("name", TALKS)
def test_the_same_addresses_on_two_vlans_are_two_flows(name, later):
    first, second = TALKS[name](T0, 10), TALKS[name](T0 + later, 20)
    flows = flows_of(sorted(first + second))
    apart = [
        one_flow(packets)[["vlan", "src_mac", "dst_mac", "spkts", "dpkts"]] for packets in (first, second)
    ]
    assert sorted(flows[["vlan", "src_mac", "dst_mac", "spkts", "dpkts"]].tolist()) == [
        a.item() for a in apart
    ]


def test_an_arp_reply_on_another_vlan_answers_nothing():
    request, reply = TALKS["arp"](T0, 10)[0], TALKS["arp"](T0, 20)[1]
    assert [(counts(flow), flow["vlan"]) for flow in flows_of([request, reply])] == [
        ((1, 0), 10),
        ((0, 1), 20),
    ]


def test_an_untagged_answer_goes_to_the_vlan_whose_macs_it_has():
    asked = [TALKS["udp"](T0, vlan)[0] for vlan in (10, 20)]
    answer = udp_frame(replace(on(10, HUB), vlan=0), 53, on(10, CAMERA), 5000)
    flows = flows_of([*asked, Packet(T0 + 0.1, answer)])
    assert {int(flow["vlan"]): counts(flow) for flow in flows} == {10: (1, 1), 20: (1, 0)}


@pytest.mark.parametrize("routers", [(ROUTER, ROUTER), (ROUTER, "02:00:00:00:00:02")], ids=["one MAC", "two"])
@pytest.mark.parametrize(
    ("legs", "delay", "each_way"),
    [("in", 0, 3), ("out", 0, 3), ("in out", 0.0002, 3), ("in out", 0.003, 6)],
)
def test_a_router_on_a_stick_leaves_one_flow(routers, legs, delay, each_way):
    hosts, packets = (on(10, CAMERA), on(20, Host("192.168.2.7"))), []
    for turn in range(6):
        here, there = turn % 2, 1 - turn % 2
        src, dst, ports = hosts[here], hosts[there], ((5000, 6000)[here], (5000, 6000)[there])
        if "in" in legs:
            frame = udp_frame(src, ports[0], replace(dst, mac=routers[here]), ports[1], ident=turn)
            packets.append(Packet(T0 + turn, frame))
        if "out" in legs:
            routed = replace(src, mac=routers[there], vlan=dst.vlan, ttl=63)
            packets.append(Packet(T0 + turn + delay, udp_frame(routed, ports[0], dst, ports[1], ident=turn)))
    flow = one_flow(packets)
    assert (ends(flow)[0], counts(flow)) == (CAMERA.ip, (each_way, each_way))
    if "in" in legs:
        assert (flow["vlan"], flow["src_mac"]) == (10, mac(hosts[0]))
