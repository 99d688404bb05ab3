"""ARP and IPv6 neighbour discovery."""

import struct

from redshank.synthetic.conversations import arp_lookup
from redshank.synthetic.packets import Host, Packet, advertisement_frame, ip_frame, solicitation_frame
from redshank_core.vocabulary import Proto
from tests.sensors.builders import CAMERA, CAMERA6, HUB, HUB6, T0, counts, ends, flows_of, mac, one_flow

FORGER = Host("fe80::66")


def in_turn(*frames):
    return [Packet(T0 + n / 10, frame) for n, frame in enumerate(frames)]


def test_an_advertisement_pairs_with_its_solicitation_from_whichever_address_it_comes():
    answer = advertisement_frame(Host("fe80::10", HUB6.hardware.hex()), CAMERA6, HUB6)
    flow = one_flow(in_turn(solicitation_frame(CAMERA6, HUB6), answer))
    assert (ends(flow), counts(flow), flow["proto"]) == ((CAMERA6.ip, 135, HUB6.ip, 136), (1, 1), Proto.ICMP6)
    assert (flow["src_claimed_mac"], flow["dst_claimed_mac"], flow["dhcp_mac"]) == (
        mac(CAMERA6),
        mac(HUB6),
        0,
    )


def test_unsolicited_advertisements_are_told_of_their_target_with_a_record_for_each_claim():
    forged = advertisement_frame(FORGER, target=Host(HUB6.ip, "02:66:66:66:66:66"))
    honest, false = flows_of(in_turn(advertisement_frame(HUB6), forged, forged))
    assert ends(honest) == ends(false) == ("ff02::1", 135, HUB6.ip, 136)
    assert (counts(honest), honest["dst_claimed_mac"]) == ((0, 1), mac(HUB6))
    assert (counts(false), false["dst_claimed_mac"], false["dst_mac"]) == (
        (0, 2),
        0x026666666666,
        mac(FORGER),
    )


def test_an_advertisement_without_the_option_claims_the_mac_of_its_frame():
    for options in (b"", bytes(8), b"\x0e\1nonce!"):
        body = struct.pack("!B7x", 136) + HUB6.address + options
        assert one_flow(in_turn(ip_frame(FORGER, CAMERA6, Proto.ICMP6, body)))["dst_claimed_mac"] == mac(
            FORGER
        )


def test_a_check_that_an_address_is_free_claims_nothing():
    flow = one_flow(in_turn(solicitation_frame(Host("::"), HUB6)))
    assert (ends(flow), flow["src_claimed_mac"]) == (("::", 135, HUB6.ip, 136), 0)


def test_an_advertisement_of_a_group_address_is_a_plain_message():
    flow = one_flow(in_turn(advertisement_frame(FORGER, target=Host("ff02::2"))))
    assert (ends(flow)[0], flow["dst_claimed_mac"]) == (FORGER.ip, 0)


def test_arp_has_the_same_bytes_with_and_without_padding():
    request, reply = arp_lookup(T0, CAMERA, HUB)
    flow = one_flow([request, Packet(reply.time, reply.frame + bytes(18))])
    assert (flow["sbytes"], flow["dbytes"]) == (28, 28)
