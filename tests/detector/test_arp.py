from dataclasses import replace

import pytest

from redshank.synthetic.conversations import arp_lookup
from redshank.synthetic.packets import Host, Packet, arp_frame
from simulation import attacks
from tests.detector.builders import (
    CAMERA,
    DAY,
    GATEWAY,
    LAPTOP,
    PLUG,
    START,
    detect,
    joined,
    neighbours,
    outline,
    polling,
)

KNOWN = arp_lookup(START, CAMERA, GATEWAY) + arp_lookup(START + 1, LAPTOP, GATEWAY)
DISGUISED = replace(GATEWAY, mac=LAPTOP.hardware.hex(":"))


def announcements(time, host, count, gap):
    return [packet for n in range(count) for packet in arp_lookup(time + n * gap, host, host, answered=False)]


@pytest.mark.parametrize("rate", [1 / 60, 0.1, 10])
def test_replies_that_nobody_asked_for(rate):
    (incident,) = detect(KNOWN + attacks.arp_spoof(START + 100, LAPTOP, CAMERA, GATEWAY, rate=rate))
    assert outline([incident]) == [("arp_spoof", LAPTOP.ip, GATEWAY.ip)]
    assert incident.device.mac == LAPTOP.hardware.hex(":")
    assert not incident.src_verified


def test_announcements_that_do_not_stop():
    packets = KNOWN + announcements(START + 100, DISGUISED, 12, 10)
    assert outline(detect(packets)) == [("arp_spoof", LAPTOP.ip, GATEWAY.ip)]


def test_a_man_in_the_middle_who_was_there_before_the_capture_is_one_incident():
    packets = attacks.arp_spoof(START, LAPTOP, CAMERA, GATEWAY, count=90)
    packets += attacks.arp_spoof(START, LAPTOP, GATEWAY, CAMERA, count=90)
    (incident,) = detect(packets)
    assert (incident.kind, incident.device.mac) == ("arp_spoof", LAPTOP.hardware.hex(":"))


def test_the_true_owner_is_not_blamed_when_the_spoofer_spoke_first():
    packets = attacks.arp_spoof(START, LAPTOP, CAMERA, GATEWAY, count=100)
    for n in range(6):
        packets += arp_lookup(START + 20 + 30 * n, GATEWAY, PLUG)
    assert [incident.device.mac for incident in detect(packets)] == [LAPTOP.hardware.hex(":")]


def test_a_failover_and_its_return_raise_nothing():
    standby = Host("192.168.1.2")
    active = replace(GATEWAY, mac=standby.hardware.hex(":"))
    packets = KNOWN + arp_lookup(START + 5, standby, GATEWAY)
    for time, gateway in ((START + 100, active), (START + 400, GATEWAY)):
        packets += announcements(time, gateway, 5, 0.1) + announcements(time + 5, gateway, 5, 0.1)
        for n, device in enumerate(neighbours(100)):
            packets += arp_lookup(time + 10 + n, device, gateway)
    assert detect(packets) == []


def test_a_lease_that_passes_to_another_device_raises_nothing():
    heir = replace(CAMERA, mac="02:00:00:00:99:99")
    packets = KNOWN + announcements(START + 300, heir, 3, 1) + announcements(START + 360, heir, 60, 60)
    assert detect(packets) == []


def second_answers(owner, rival):
    packets = []
    for time in range(START + 100, START + 3700, 120):
        packets += [
            *arp_lookup(time, CAMERA, owner),
            Packet(time + 0.01, arp_frame(rival, CAMERA, reply=True)),
        ]
    return packets


def test_a_host_that_answers_from_two_interfaces_raises_nothing():
    wireless = Host("192.168.1.77", "02:00:00:00:77:77")
    packets = KNOWN + arp_lookup(START + 2, wireless, GATEWAY)
    assert detect(packets + second_answers(LAPTOP, replace(LAPTOP, mac=wireless.mac))) == []


def test_a_host_that_races_the_gateways_answers_is_a_spoofer():
    packets = KNOWN + polling(PLUG, end=START + 60) + second_answers(GATEWAY, DISGUISED)
    assert outline(detect(packets)) == [("arp_spoof", LAPTOP.ip, GATEWAY.ip)]


def test_a_spoofer_with_an_address_of_its_own_needs_no_word_from_the_owner():
    packets = polling(LAPTOP, end=START + 60)[2:] + attacks.arp_spoof(START + 100, LAPTOP, CAMERA, GATEWAY)
    assert outline(detect(packets)) == [("arp_spoof", LAPTOP.ip, GATEWAY.ip)]


@pytest.mark.parametrize(("after", "expected"), [(DAY, []), (100, ["arp_spoof"])])
def test_a_talkative_device_may_inherit_an_address_whose_owner_has_left(after, expected):
    heir = replace(CAMERA, mac="02:00:00:00:99:99")
    assert [each.kind for each in detect(KNOWN + announcements(START + after, heir, 60, 4))] == expected


def requests(time, asker, count, gap, *, answered=True):
    return joined(arp_lookup(time + n * gap, asker, CAMERA, answered=answered) for n in range(count))


@pytest.mark.parametrize("answered", [False, True])
@pytest.mark.parametrize("gap", [2, 10])
def test_poisoning_by_requests_alone(gap, answered):
    packets = KNOWN + requests(START + 100, DISGUISED, 120 // gap, gap, answered=answered)
    assert outline(detect(packets)) == [("arp_spoof", LAPTOP.ip, GATEWAY.ip)]


@pytest.mark.parametrize(("announced", "gap"), [(3, 10), (0, 20)])
def test_a_standby_that_announced_itself_or_asks_at_a_caches_pace_raises_nothing(announced, gap):
    takeover = announcements(START + 100, DISGUISED, announced, 1)
    assert detect(KNOWN + takeover + requests(START + 110, DISGUISED, 40, gap)) == []
