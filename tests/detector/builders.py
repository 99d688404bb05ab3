import functools
import itertools
import random

import numpy as np

from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank.synthetic.conversations import Connection, arp_lookup
from redshank.synthetic.packets import Host, Packet, ip_frame, tcp
from redshank.synthetic.payloads import tls_record
from redshank_core.addresses import Networks
from redshank_core.features import FeatureBatch
from redshank_core.incident import Layer
from redshank_core.model.bundle import load_bundle
from redshank_core.vocabulary import Proto
from simulation.metering import metered

HOUR, DAY = 3600, 86400
START = 1_767_225_600
# By then a device that began at START has a baseline.
LATER = START + 30 * HOUR
HOME = Networks(["192.168.0.0/16"])
ROUTER_MAC = "02:aa:00:00:00:01"
GATEWAY = Host("192.168.1.1", ROUTER_MAC)
CAMERA, PLUG, LAPTOP = Host("192.168.1.40"), Host("192.168.1.41"), Host("192.168.1.42")
RULES = frozenset({Layer.WINDOWS, Layer.BASELINES})

bundle = functools.cache(lambda: load_bundle("open"))


def outside(ip):
    return Host(ip, ROUTER_MAC)


CLOUD, STRANGER = outside("52.1.2.3"), outside("185.10.20.30")


def neighbours(count, subnet=2):
    return [Host(f"192.168.{subnet + n // 250}.{1 + n % 250}") for n in range(count)]


def call(time, client, server, port=443, asked=500, answered=900):
    connection = Connection(time, client, 32_768 + int(time * 7) % 28_000, server, port).open()
    return connection.ask(tls_record(asked)).answer(tls_record(answered)).close().packets


def polling(device, server=CLOUD, port=443, start=START, end=START + 2 * DAY, period=1800):
    """`server` may be a function of the time."""
    rng = random.Random(device.ip)
    packets = arp_lookup(start, device, GATEWAY)
    for time in range(start, end, period):
        packets += call(time + rng.random(), device, server(time) if callable(server) else server, port)
    return packets


def joined(parts):
    return [packet for part in parts for packet in part]


def unanswered(time, client, server, port):
    return Connection(time, client, 32_768 + int(time * 7) % 28_000, server, port).client("S").packets


def segment(time, sender, sport, receiver, port, flags="S"):
    return Packet(time, ip_frame(sender, receiver, Proto.TCP, tcp(sport, port, flags, int(time * 1e6))))


def sent_by(packets, *hosts):
    """What a capture of one direction holds."""
    macs = {host.hardware for host in hosts}
    return [packet for packet in packets if packet.frame[6:12] in macs]


def new_detector(layers=RULES, **settings):
    """Without the classifier's own incidents, unless asked for: they depend on the shipped model."""
    return Detector(bundle(), DetectorSettings(layers=layers, **settings))


def final(revisions):
    return sorted(
        {incident.id: incident for incident in revisions}.values(), key=lambda each: each.first_seen
    )


def detect(packets, detector=None):
    """Each incident's final state."""
    batch = packets if isinstance(packets, FeatureBatch) else metered(packets)
    return final((detector or new_detector()).process("lab", HOME, batch).incidents)


def outline(incidents):
    return [(incident.kind, incident.src_ip, incident.dest_ip) for incident in incidents]


def cut(batch, places):
    """The same flows in several batches, each with the latest watermark that is true of it."""
    released = batch.flows["released"]
    edges = [0, *sorted(places), len(batch)]
    for begin, end in itertools.pairwise(edges):
        watermark = int(released[min(end, len(batch) - 1)]) - 1
        yield FeatureBatch(batch.flows[begin:end], batch.values[begin:end], watermark)
    yield FeatureBatch(batch.flows[:0], batch.values[:0], batch.watermark)


def unfinished(batch):
    """The batch as a live sensor would send it, with no end of input."""
    return FeatureBatch(batch.flows, batch.values, int(np.max(batch.flows["released"])))
