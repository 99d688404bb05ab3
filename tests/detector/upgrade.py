"""The traffic around which a release's detector was saved. See `tests/stored/record_detector.py`."""

import sys
from dataclasses import replace
from pathlib import Path

from redshank.synthetic.conversations import arp_lookup, datagrams
from redshank.synthetic.packets import BROADCAST, dhcp, pcap
from simulation import attacks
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
    neighbours,
    outside,
    polling,
)

APPROVED, BACKUP = outside("198.51.100.7"), outside("203.0.113.9")


def traffic():
    packets = datagrams(
        START, replace(CAMERA, ip="0.0.0.0"), 68, BROADCAST, 67, dhcp(CAMERA, name=b"door-cam")
    )
    packets += polling(CAMERA, end=START + 3 * DAY) + polling(PLUG, port=8883, end=START + 3 * DAY)
    packets += arp_lookup(START + 1, LAPTOP, GATEWAY) + call(START + HOUR, CAMERA, PLUG, 502)
    packets += attacks.upload(START + 2 * HOUR, CAMERA, CLOUD, megabytes=3)
    for time in (START + 26 * HOUR, START + 50 * HOUR):
        packets += call(time, PLUG, APPROVED, 4444) + attacks.beacon(time, CAMERA, BACKUP, count=12)
    # Each of these is under way when the state is saved.
    packets += attacks.beacon(LATER - 900, PLUG, STRANGER, 8883, count=40)
    packets += attacks.flood(LATER, attacks.strangers(6000, ROUTER_MAC), CAMERA, 80, count=6000, rate=30)
    packets += attacks.scan(LATER, PLUG, neighbours(200), [23], rate=1)
    packets += attacks.guessing(LATER, STRANGER, PLUG, tries=40)
    packets += attacks.arp_spoof(LATER, LAPTOP, CAMERA, GATEWAY, count=100)
    for time in (LATER - 600, LATER + HOUR):
        packets += call(time, CAMERA, STRANGER, 5555) + call(time, CAMERA, LAPTOP, 22)
    return sorted(packets)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pcap(traffic()))
