"""tshark, through pyshark, is the independent reference."""

import asyncio
import csv
import shutil
from collections import Counter

import pyshark
import pytest

from redshank_core.flows import Trait, concat
from redshank_core.vocabulary import Proto
from sensors.meter.stage import DUPLICATE
from sensors.replay import Replay
from sensors.settings import SensorSettings
from tests.sensors.builders import ends

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")


def read(path):
    replay = Replay([str(path)], SensorSettings())
    return replay, concat([batch.flows for batch in replay.batches()])


def dissect(path, *options):
    capture = pyshark.FileCapture(
        str(path), eventloop=asyncio.new_event_loop(), custom_parameters=list(options)
    )
    packets = list(capture)
    # At the end pyshark kills a tshark that may have just left, and would report that as a crash.
    capture._running_processes.clear()
    capture.close()
    capture.eventloop.close()
    return packets


@pytest.mark.parametrize(
    "name",
    [
        "mixed-web-browsing.pcap",
        "ftp-login.pcap",
        "http-pipelined.pcap",
        "modbus.pcap",
        "pcapng-mixed-tsresol.pcapng",
    ],
)
def test_packets_and_bytes_match_for_each_direction(data, name):
    theirs = Counter()
    for packet in dissect(data / "formats" / name):
        if packet.transport_layer and "icmp" not in packet:
            network, transport = packet.ip if "ip" in packet else packet.ipv6, packet[packet.transport_layer]
            way = (str(network.src), int(transport.srcport), str(network.dst), int(transport.dstport))
            theirs[way, "packets"] += 1
            theirs[way, "bytes"] += int(network.len) if "ip" in packet else int(network.plen) + 40
    _, flows = read(data / "formats" / name)
    ours = Counter()
    for flow in flows[(flows["proto"] == Proto.TCP) | (flows["proto"] == Proto.UDP)]:
        way = ends(flow)
        for direction, side in ((way, "s"), (way[2:] + way[:2], "d")):
            ours[direction, "packets"] += int(flow[f"{side}pkts"])
            ours[direction, "bytes"] += int(flow[f"{side}bytes"])
    assert theirs
    assert +ours == theirs


def test_http_facts_match(data):
    responses = [
        layer
        for packet in dissect(data / "formats" / "http-pipelined.pcap", "-Y", "http.response")
        for layer in packet.get_multiple_layers("http")
    ]
    _, flows = read(data / "formats" / "http-pipelined.pcap")
    assert flows["http_requests"].sum() == len(responses) == 5
    assert flows["http_body_bytes"].sum() == sum(int(layer.content_length) for layer in responses)


def test_every_ordinary_capture_reads_whole(data):
    with (data / "formats.tsv").open() as listing:
        cases = [case for case in csv.DictReader(listing, delimiter="\t") if ".pcap" in case["file"]]
    assert len(cases) > 30
    for case in cases:
        replay, flows = read(data / "formats" / case["file"])
        packets = flows["spkts"] + flows["dpkts"]
        assert replay.tally.packets == int(case["frames"]) == packets.sum() + replay.tally.skipped.total(), (
            case
        )
        assert not replay.problems.warnings + replay.problems.errors, case
        over_ip = flows["proto"] < Proto.ARP
        assert 0 <= int(case["ip_frames"]) - packets[over_ip].sum() <= replay.tally.skipped[DUPLICATE], case
        connections = (flows["proto"] == Proto.TCP) & (flows["traits"] & Trait.CONTINUES == 0)
        assert connections.sum() == int(case["tcp_streams"]), case
