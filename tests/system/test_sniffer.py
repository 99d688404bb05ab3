"""A radio sniffer's pipe, through the real tshark."""

import os
import signal
import subprocess
import time

from redshank.synthetic.packets import pcap, pcap_record
from redshank_core.flows import SECOND, Family, concat, no_flows
from redshank_core.kafka.batches import decode_flows
from redshank_core.kafka.topics import Topic
from tests.sensors.builders import counts, ends, pcapng
from tests.sensors.radio_frames import (
    BLE_WITH_RADIO_HEADER,
    WPAN_WITHOUT_FCS,
    ble_advertisement,
    sixlowpan_udp,
    zigbee,
)
from tests.system.network import children_of
from tests.tools import tool


def published(system):
    return concat([no_flows(), *(decode_flows(record.value).flows for record in system.records(Topic.FLOWS))])


def test_radio_flows_come_while_the_pipe_is_open_and_a_sniffer_may_come_and_go(system):
    tool("tshark")
    system.create_topics()
    pipe, began = system.folder / "radio", time.time()
    os.mkfifo(pipe)
    sensor = system.start("sensor", "--interface", pipe)
    system.until(lambda: sensor.events("started"))

    def wait_for_frames(count):
        system.until(lambda: sensor.metric("redshank_sensor_packets_total") == count)

    # This dongle's clock began when it was plugged in.
    with pipe.open("wb", buffering=0) as sniffer:
        sniffer.write(pcap([zigbee(7.0, 0x2C4D, 0)], WPAN_WITHOUT_FCS))
        (lamp,) = system.until(lambda: list(published(system)), pause=0.5)
        assert (lamp["family"], ends(lamp)[::2]) == (Family.ZIGBEE, ("0x1a62/0x2c4d", "0x1a62/0x0000"))
        assert began < lamp["start"] / SECOND < time.time()
        (tshark,) = children_of(sensor)
        os.kill(tshark, signal.SIGKILL)
        sniffer.write(pcap_record(sixlowpan_udp(20.0, 5, 6, 5683)))
        wait_for_frames(2)
    system.until(lambda: sensor.events("capture stopped"))
    with pipe.open("wb", buffering=0) as sniffer:
        adverts = [ble_advertisement(time.time() + n / 100, 0xC01122334455) for n in range(3)]
        sniffer.write(pcapng(adverts, link_type=BLE_WITH_RADIO_HEADER))
        wait_for_frames(5)
        assert sensor.stop() == 0
    assert [(flow["family"], ends(flow), counts(flow)) for flow in published(system)[1:]] == [
        (Family.WPAN, ("fe80::ff:fe00:5", 50_000, "fe80::ff:fe00:6", 5683), (1, 0)),
        (Family.BLE, ("c0:11:22:33:44:55", 1, "ff:ff:ff:ff:ff:ff", 1), (3, 0)),
    ]


def test_a_sniffer_on_standard_input_is_told_to_install_tshark_and_ends_the_sensor(system):
    system.create_topics()
    environment = system.environment() | {"PATH": ""}
    sensor = system.start("sensor", "--interface", "-", stdin=subprocess.PIPE, env=environment)
    sensor.popen.stdin.write(pcap([zigbee(7.0, 1, 2)], WPAN_WITHOUT_FCS))
    sensor.popen.stdin.close()
    assert sensor.wait() == 0
    assert "install tshark" in sensor.events("the frames cannot be read")[0]["reason"]
    last = decode_flows(system.records(Topic.FLOWS)[-1].value).header
    assert (last.last, "install tshark" in last.counters.problem) == (True, True)
