import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redshank.synthetic.packets import Host, Packet, ethernet, ip, ip_frame, pcap, udp, udp_frame
from redshank_core.flows import Missing
from redshank_core.vocabulary import Proto
from sensors.decode.frames import MAX_TUNNELS
from sensors.tally import Tally
from tests.sensors.builders import CAMERA, CAMERA6, HUB, HUB6, T0, decode, ends, flows_of, meter, one_flow

FRAME = udp_frame(CAMERA, 5000, HUB, 6000, b"x" * 20)
PACKET = FRAME[14:]
WANTED = (CAMERA.ip, 5000, HUB.ip, 6000)
SWITCH, COLLECTOR = Host("10.9.9.1"), Host("10.9.9.2")
SNAP = b"\xaa\xaa\x03\x00\x00\x00\x08\x00"
WIFI = b"\x88\x01\0\0" + bytes(6) + CAMERA.hardware + HUB.hardware + bytes(4) + SNAP + PACKET


def carried(proto, body):
    return ip_frame(SWITCH, COLLECTOR, proto, body)


def vxlan(frame):
    return carried(Proto.UDP, udp(40_000, 4789, b"\x08" + bytes(7) + frame))


def tzsp(rest):
    return carried(Proto.UDP, udp(40_000, 37_008, b"\1\0\0" + rest))


def tagged(tag):
    return FRAME[:12] + bytes.fromhex(tag) + FRAME[12:]


BACKBONE = ethernet(SWITCH, COLLECTOR, 0x88A8, bytes.fromhex("0064 88e7 00f78d20") + FRAME)
WRAPPED = {
    "raw": (101, PACKET),
    "cooked": (113, struct.pack("!HHH8sH", 0, 1, 6, CAMERA.hardware, 0x0800) + PACKET),
    "cooked 2": (276, struct.pack("!H6xHBB8s", 0x0800, 1, 0, 6, CAMERA.hardware) + PACKET),
    "loopback": (0, struct.pack("<I", 2) + PACKET),
    "ppp": (9, b"\xff\x03\x00\x21" + PACKET),
    "ppp compressed": (9, b"\x21" + PACKET),
    "mpls over ppp": (9, b"\xff\x03\x02\x81\0\2\1\x40" + PACKET),
    "cisco hdlc as ppp": (50, b"\x0f\x00\x08\x00" + PACKET),
    "cisco hdlc": (104, b"\x0f\x00\x08\x00" + PACKET),
    "wifi": (105, WIFI),
    "wifi aggregate": (105, WIFI[:10] + bytes(14) + b"\x80\0" + FRAME[:12] + b"\0\x38" + SNAP + PACKET),
    "radiotap": (127, struct.pack("<HHI", 0, 8, 0) + WIFI),
    "802.3 snap": (1, ethernet(CAMERA, HUB, len(PACKET) + 8, SNAP + PACKET)),
    "mpls": (1, ethernet(CAMERA, HUB, 0x8847, b"\0\1\0\x40\0\2\1\x40" + PACKET)),
    "mpls pseudowire": (1, ethernet(SWITCH, COLLECTOR, 0x8847, b"\0\2\1\x40" + bytes(4) + FRAME)),
    "no control word": (1, ethernet(SWITCH, COLLECTOR, 0x8847, b"\0\2\1\x40" + FRAME)),
    "pppoe": (1, ethernet(CAMERA, HUB, 0x8864, b"\x11\0\0\1\0\x32\0\x21" + PACKET)),
    "ip in ip": (1, carried(4, PACKET)),
    "gre": (1, carried(47, b"\x20\x00\x08\x00key!" + PACKET)),
    "gretap": (1, carried(47, b"\0\0\x65\x58" + FRAME)),
    "erspan 1": (1, carried(47, b"\0\0\x88\xbe" + FRAME)),
    "erspan 2": (1, carried(47, b"\x10\0\x88\xbe" + bytes(12) + FRAME)),
    "erspan 3": (1, carried(47, b"\x10\0\x22\xeb" + bytes(15) + b"\1" + bytes(8) + FRAME)),
    "erspan 3 of ip": (1, carried(47, b"\x10\0\x22\xeb" + bytes(14) + b"\x08\0" + PACKET)),
    "vxlan": (1, vxlan(FRAME)),
    "geneve": (1, carried(Proto.UDP, udp(40_000, 6081, b"\x01\0\x65\x58" + bytes(8) + FRAME))),
    "tzsp": (1, tzsp(b"\1\1" + FRAME)),
    "tzsp with tags": (1, tzsp(b"\1\0\x0a\1\1\x29\2\0\1\1" + FRAME)),
    "tzsp of wifi": (1, tzsp(b"\x12\1" + WIFI)),
    "hp erm": (1, carried(Proto.UDP, udp(40_000, 7932, bytes(12) + FRAME))),
    "erspan with a time tag": (1, carried(47, b"\x10\0\x88\xbe" + bytes(12) + tagged("8988 010203040506"))),
    "vn-tag": (1, tagged("8926 00000009 8100 001e")),
    "cisco metadata": (1, tagged("8100 001e 8909 01010001000a")),
    "port extender": (1, tagged("893f 000000050000")),
    "arista time": (1, tagged("d28b 00010010 0102030405060708")),
    "arista short time": (1, tagged("d28b 00010120 010203040506")),
    "hsr": (1, tagged("892f 00340001")),
    "802.1ah": (1, BACKBONE),
    "broadcom": (281, tagged("00002001")),
    "broadcom prepended": (282, b"\0\0\x20\1" + FRAME),
    "marvell": (284, tagged("e008001e")),
    "marvell with an ethertype": (285, tagged("22e3 0000 e008001e")),
    "marvell as ethernet": (1, tagged("dada 0000 e008001e")),
    "realtek": (1, tagged("8899 040000000001")),
    "short realtek": (1, tagged("8899 a001")),
    "pktmon's wifi": (1, WIFI),
    "pktmon's decrypted wifi": (1, b"\x88\x41" + WIFI[2:]),
    "pktmon's raw ip": (1, PACKET),
    "wifi with its cipher's header": (105, b"\x88\x41" + WIFI[2:26] + bytes(8) + WIFI[26:]),
}


@pytest.mark.parametrize("name", WRAPPED)
def test_each_link_and_tunnel_gives_the_inner_flow(name):
    link_type, frame = WRAPPED[name]
    flow = one_flow([Packet(T0, frame)], link_type=link_type)
    assert (ends(flow), flow["sbytes"]) == (WANTED, 48)
    assert flow["src_mac"] == (
        0 if flow["missing"] & Missing.MACS else int.from_bytes(CAMERA.hardware, "big")
    )


def test_the_vlan_is_the_sites_own():
    frames = [WRAPPED[name] for name in ("vn-tag", "marvell", "marvell with an ethertype", "802.1ah")]
    frames.append((284, tagged("c008001e")))
    vlans = [one_flow([Packet(T0, frame)], link_type=link_type)["vlan"] for link_type, frame in frames]
    assert vlans == [30, 30, 30, 0, 0]


def test_an_ethernet_frame_that_could_pass_for_wifi_is_ethernet():
    frame = b"\x08\x00\x27" + udp_frame(Host("3.0.0.0"), 5000, HUB, 6000)[3:]
    assert ends(one_flow([Packet(T0, frame[:24] + b"\xaa\xaa" + frame[26:])]))[0] == "3.0.0.0"


def test_ethernet_padding_is_not_counted():
    assert one_flow([Packet(T0, udp_frame(CAMERA, 5000, HUB, 6000) + bytes(18))])["sbytes"] == 28


def test_ipv6_extension_headers_are_passed_over():
    headers = bytes([60, 0]) + bytes(6) + bytes([Proto.UDP, 1]) + bytes(14)
    flow = one_flow([Packet(T0, ip_frame(CAMERA6, HUB6, 0, headers + udp(5000, 6000, b"abc")))])
    assert (ends(flow), flow["proto"], flow["src_payload"]) == ((CAMERA6.ip, 5000, HUB6.ip, 6000), 17, 3)


def test_an_offloaded_packet_has_the_length_of_its_frame():
    frame = FRAME[:16] + b"\0\0" + FRAME[18:] + bytes(70_000)
    assert one_flow([Packet(T0, frame)])["sbytes"] == 70_048


def test_sctp_has_ports_and_a_direction():
    init_ack = struct.pack("!HH8xB", 2905, 40_000, 2) + bytes(19)
    assert ends(one_flow([Packet(T0, ip_frame(HUB, CAMERA, 132, init_ack))])) == (
        CAMERA.ip,
        40_000,
        HUB.ip,
        2905,
    )


def test_junk_on_a_tunnels_port_is_an_ordinary_flow():
    assert ends(one_flow([Packet(T0, vxlan(b"\x99" * 60))])) == (SWITCH.ip, 40_000, COLLECTOR.ip, 4789)


def test_a_device_cannot_hide_behind_made_up_packets_in_a_tunnel():
    made_up = b"\0\0\x08\x00" + ip(Host("198.18.0.1"), Host("198.19.0.2"), Proto.UDP, udp(1, 2, bytes(20)))
    flow = one_flow([Packet(T0, ip_frame(CAMERA, Host("203.0.113.9"), 47, made_up))])
    assert (ends(flow)[0], flow["proto"]) == (CAMERA.ip, 47)
    assert ends(one_flow([Packet(T0, carried(47, made_up))]))[0] == "198.18.0.1"


def test_tunnels_can_be_left_closed():
    (flow,) = meter(decode(pcap([Packet(T0, vxlan(FRAME))]), open_tunnels=False))
    assert ends(flow)[0] == SWITCH.ip


def test_nesting_has_a_limit():
    frames = [FRAME]
    for _ in range(MAX_TUNNELS + 1):
        frames.append(vxlan(frames[-1]))
    tally = Tally()
    assert ends(one_flow([Packet(T0, frame) for frame in frames[-2:]], tally=tally)) == WANTED
    assert tally.skipped == {"nested too deeply": 1}


def test_a_fragmented_tunnel_packet_is_one_inner_packet():
    body = b"\0\0\x08\x00" + ip(CAMERA, HUB, Proto.UDP, udp(5000, 6000, bytes(1472)))
    first = ip_frame(SWITCH, COLLECTOR, 47, body[:1480], 7, 0x2000)
    rest = ip_frame(SWITCH, COLLECTOR, 47, body[1480:], 7, 1480 // 8)
    flow = one_flow([Packet(T0, first), Packet(T0, rest)])
    assert (ends(flow), flow["spkts"], flow["sbytes"]) == (WANTED, 1, 1500)


def test_what_is_not_decoded_is_counted_with_its_reason():
    tally = Tally()
    frames = [ethernet(CAMERA, HUB, 0x888E, bytes(30)), FRAME[:20], FRAME[:14] + b"\x90" + FRAME[15:]]
    assert len(flows_of([Packet(T0, frame) for frame in frames], tally)) == 0
    assert tally.skipped == {"neither IP nor ARP": 1, "cut before the addresses": 1, "malformed header": 1}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_frame_cut_anywhere_never_reads_past_its_end(name):
    link_type, frame = WRAPPED[name]
    for size in range(len(frame)):
        # As the file's last bytes, one read too far fails the bounds check.
        tally = Tally()
        rows = decode(pcap([Packet(T0, frame[:size])], link_type), tally)
        assert len(rows) + tally.skipped.total() == 1


@given(
    st.sampled_from(sorted(WRAPPED)),
    st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=6),
)
def test_a_mangled_frame_is_in_a_flow_or_counted(name, edits):
    link_type, frame = WRAPPED[name]
    mangled = bytearray(frame)
    for at, value in edits:
        mangled[at % len(frame)] = value
    tally = Tally()
    assert len(flows_of([Packet(T0, bytes(mangled))], tally, link_type)) + tally.skipped.total() == 1
