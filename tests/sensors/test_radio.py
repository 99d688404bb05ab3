import shutil
import struct

import pytest

from redshank.synthetic.conversations import Connection, datagrams, ping
from redshank.synthetic.packets import Packet, ip_frame, pcap, tcp, udp_frame
from redshank.synthetic.payloads import dns_query, http_request
from redshank_core.errors import InputError
from redshank_core.flows import Family
from redshank_core.vocabulary import Proto
from sensors.dissect import tshark
from sensors.tally import Tally
from tests.sensors.builders import (
    CAMERA,
    CAMERA6,
    HUB,
    HUB6,
    T0,
    counts,
    decode,
    ends,
    flows_of,
    listed,
    pcapng,
)
from tests.sensors.radio_frames import WPAN_WITHOUT_FCS, sixlowpan, zigbee
from tests.sensors.test_flow_situations import fragments

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")

PPI, WPAN_WITH_FCS = 192, 195


def test_zigbee_frames_become_two_way_flows_across_restarts_of_tshark(monkeypatch):
    monkeypatch.setattr(tshark, "FRAMES_PER_PROCESS", 100)
    frames = [zigbee(T0 + n / 10, *[(0x2C4D, 0), (0, 0x2C4D)][n % 2], n) for n in range(200)]
    tally = Tally()
    (flow,) = flows_of([*frames, Packet(T0 + 20, b"\x02\x00\x07")], tally, WPAN_WITHOUT_FCS)
    assert (flow["family"], counts(flow)) == (Family.ZIGBEE, (100, 100))
    assert ends(flow)[::2] == ("0x1a62/0x2c4d", "0x1a62/0x0000")
    assert tally.skipped == {"corrupt or without a sender": 1}


def test_ip_on_any_link_that_wireshark_knows_gives_the_same_flows():
    packets = Connection(T0, CAMERA, 50_000, HUB, 81).open().ask(http_request()).close().packets
    packets += datagrams(T0 + 1, CAMERA6, 5000, HUB6, 6000, dns_query("a.example")) + ping(
        T0 + 2, CAMERA, HUB
    )
    packets += [Packet(T0 + 3, frame) for frame in fragments(CAMERA, HUB)]
    packets.append(Packet(T0 + 4, ip_frame(CAMERA, HUB, Proto.SCTP, struct.pack("!HH28x", 40_000, 2905))))
    # More than the pipes to and from tshark hold at once.
    packets += [Packet(T0 + 5, udp_frame(CAMERA, 7000, HUB, 7000, bytes(9000), n)) for n in range(40)]
    wrapped = [Packet(time, struct.pack("<HHI", 0, 8, 1) + frame) for time, frame in packets]
    raw = [Packet(time, frame[14:]) for time, frame in packets]
    assert listed(flows_of(wrapped, link_type=PPI)) == listed(flows_of(raw, link_type=101))


def test_a_frame_whose_checksum_was_not_captured_is_not_corrupt():
    frame = zigbee(T0, 1, 2).frame
    record = struct.pack("<4I", int(T0), 0, len(frame), len(frame) + 2) + frame
    assert decode(pcap([], WPAN_WITH_FCS) + record)["family"].tolist() == [Family.ZIGBEE]


def test_a_compressed_packet_is_built_again_even_with_a_date_past_2106():
    frame = sixlowpan(2**32 + 5, 1, 2, Proto.TCP, tcp(50_000, 80, "PA", 7, payload=b"ping"))
    (row,) = decode(pcapng([frame], link_type=WPAN_WITHOUT_FCS))
    assert row[["proto", "dport", "seq", "flags", "length", "payload"]].tolist() == (6, 80, 7, 0x18, 64, 4)


def test_without_tshark_the_message_says_to_install_it(replay, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"link type 230 \(install tshark"):
        replay(pcap([zigbee(T0, 1, 2)], WPAN_WITHOUT_FCS))


def test_a_link_type_that_wireshark_refuses_is_named(replay):
    with pytest.raises(InputError, match="unknown link type 9999"):
        replay(pcap([zigbee(T0, 1, 2)], 9999))


@pytest.mark.parametrize(
    ("name", "family", "proto", "sender"),
    [
        ("link-802154-6lowpan.pcap", Family.WPAN, Proto.ICMP6, 0x00127400146EA379),
        ("link-802154-zigbee.pcap", Family.ZIGBEE, Proto.ZIGBEE, 0x001CDAFFFF002007),
        ("link-ble.pcap", Family.BLE, Proto.BLE, 0x6305B2B9A5AC),
    ],
)
def test_real_radio_captures_name_their_devices(data, replay, name, family, proto, sender):
    flows = replay((data / "formats" / name).read_bytes())[1]
    assert (family, proto, sender) in flows[["family", "proto", "src_mac"]].tolist()
    assert (flows["family"] != Family.IP).all()
