from dataclasses import replace

import pytest

from detector.catalogue import Catalogue
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.synthetic.conversations import arp_lookup, datagrams
from redshank.synthetic.packets import Host
from simulation.metering import metered
from tests.detector.builders import (
    CAMERA,
    CLOUD,
    DAY,
    GATEWAY,
    HOME,
    HOUR,
    LATER,
    ROUTER_MAC,
    RULES,
    START,
    bundle,
    call,
    cut,
    detect,
    final,
    joined,
    neighbours,
    new_detector,
    outline,
    polling,
    segment,
)
from tests.lan_messages import lease

NEW = Host("192.168.1.77", "b8:27:eb:01:02:03")


def settled(days=2):
    return polling(CAMERA, end=START + days * DAY, period=2 * HOUR)


def arrivals(packets, detector=None):
    return [each for each in detect(packets, detector) if each.evidence.detection == "new_device"]


def with_real_macs(count):
    return [
        replace(each, mac=f"b8:27:eb:00:{n >> 8:02x}:{n & 255:02x}")
        for n, each in enumerate(neighbours(count))
    ]


def test_a_new_device_is_one_low_incident_and_its_first_habits_are_learnt():
    packets = lease(LATER, GATEWAY, NEW) + polling(NEW, start=LATER + 1, end=LATER + 3 * DAY)
    (incident,) = detect(settled(5) + packets)
    assert (incident.kind, incident.severity, incident.device.mac) == ("new_behaviour", "low", NEW.mac)
    assert incident.summary == (
        f"A device with the MAC {NEW.mac}, made by Raspberry Pi Foundation, is new on this segment as "
        f"{NEW.ip}: check that it belongs here."
    )


@pytest.mark.parametrize(
    "packets",
    [
        call(LATER, CAMERA, NEW, 8883),
        arp_lookup(LATER, CAMERA, NEW),
        joined(datagrams(LATER + 90 * n, NEW, 4000 + n, CLOUD, 5683, b"reading") for n in range(3)),
    ],
)
def test_so_is_one_that_only_answers_or_is_never_answered(packets):
    assert [(each.src_ip, each.device.mac) for each in arrivals(settled() + packets)] == [(NEW.ip, NEW.mac)]


def test_nothing_is_new_while_the_segment_is_learnt():
    packets = settled() + call(START + 5 * HOUR, NEW, CLOUD)
    assert detect(packets) == []
    assert len(arrivals(packets, new_detector(learning_hours=2))) == 1


def test_a_phone_that_changes_its_mac_is_new_only_where_that_is_asked_for():
    phones = [Host(f"192.168.1.{80 + n}", f"{0x5A + 4 * n:02x}:11:22:33:44:55") for n in range(2)]
    packets = settled() + joined(call(LATER + HOUR * n, each, CLOUD) for n, each in enumerate(phones))
    assert detect(packets) == []
    catalogue = Catalogue(tuning={"new_device": {"private_macs": True}})
    assert len(arrivals(packets, Detector(bundle(), DetectorSettings(layers=RULES), catalogue))) == 2


@pytest.mark.parametrize(
    "before", [call(START, NEW, CLOUD), call(START, CAMERA, NEW, 8883), arp_lookup(START, CAMERA, NEW)]
)
def test_a_device_that_was_silent_for_months_is_not_new(before):
    assert arrivals(settled(70) + before + call(START + 60 * DAY, NEW, CLOUD)) == []


def test_new_addresses_are_no_new_devices():
    packets = settled() + call(START, NEW, CLOUD) + call(LATER, replace(NEW, ip="192.168.1.78"), CLOUD)
    packets += call(LATER + 9, replace(NEW, ip="2001:db8::99"), Host("2001:db8:9::1", ROUTER_MAC))
    packets += call(LATER + 19, Host("192.168.9.9", ROUTER_MAC, ttl=63), CAMERA)
    assert arrivals(packets) == []


def test_forged_sources_are_no_new_devices():
    forged = with_real_macs(200)
    packets = [segment(LATER + n / 2, forged[n % 200], 4000 + n, CAMERA, 80) for n in range(600)]
    packets += joined(
        datagrams(LATER + HOUR + n, forged[n % 40], 4000 + n, CAMERA, 9, b"x") for n in range(200)
    )
    assert arrivals(settled() + packets[:600]) == arrivals(settled() + packets[600:]) == []


def test_many_that_arrive_together_are_three_incidents_wherever_batches_are_cut():
    batch = metered(
        settled() + joined(call(LATER + n, each, CLOUD) for n, each in enumerate(with_real_macs(40)))
    )
    whole, detector = detect(batch), new_detector()
    assert [each.evidence.observations[0].observed for each in whole] == [1, 1, 38]
    parts = cut(batch, range(1, len(batch), 3))
    assert final(each for part in parts for each in detector.process("lab", HOME, part).incidents) == whole


@pytest.mark.parametrize("released", [False, True])
def test_restored_baselines_know_their_devices(released):
    silent, server = with_real_macs(2)
    detect(
        settled() + call(START, silent, CLOUD) + call(START, CAMERA, server, 8883), detector := new_detector()
    )
    state = detector.snapshot_segment("lab", learnt_only=True)
    if released:
        del state["detections"]["new_device"]
    detector.restore_segment("lab", state)
    again = START + 9 * DAY
    packets = polling(CAMERA, start=again, end=again + 2 * DAY) + call(again + HOUR, CAMERA, server, 8883)
    packets += call(again + 30 * HOUR, silent, CLOUD) + call(again + 31 * HOUR, NEW, CLOUD)
    assert outline(detect(packets, detector)) == [("new_behaviour", NEW.ip, CLOUD.ip)]
