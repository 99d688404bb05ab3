"""Input far past each stated limit, in a child process that could not hold it or work through it."""

import functools
import gzip
import json
import resource
import struct
import subprocess
import sys

import numpy as np
import pytest

from redshank.synthetic.conversations import datagrams, ping
from redshank.synthetic.packets import Host, Packet, ethernet, ip, pcap
from redshank_core.kafka.arrow import write_columns
from simulation import attacks
from tests.command import redshank
from tests.sensors.builders import CAMERA, HUB, T0, block, pcapng, zeek_row, zeek_tsv

MEMORY_BYTES = 2 * 2**30
# A first run compiles.
CPU_SECONDS = 300
PING = ping(T0, CAMERA, HUB)
ROUTER_MAC = "02:aa:00:00:00:01"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def capped(command, content):
    formats = {"features": "jsonl", "scan": "json"}
    result = redshank(command, "-", "--format", formats[command], stdin=content, preexec_fn=cap)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


@functools.cache
def four_gigabytes():
    return gzip.compress(b"x" * 2**24) * 256


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (pcap(PING) + struct.pack("<4I", 0, 0, 2**32 - 4, 2**32 - 4), "larger than the limit of 16 MiB"),
        (pcapng(PING) + struct.pack("<2I", 6, 2**32 - 4), "larger than the limit of 16 MiB"),
        (pcapng(PING) + block(1, bytes(8)) * 5000, "more interfaces than the limit of 4096"),
        (zeek_tsv([zeek_row(T0)]).encode(), "line 4 is longer than the limit of 1 MiB"),
    ],
    ids=["record", "block", "interfaces", "line"],
)
def test_a_file_is_read_up_to_what_is_too_large(start, cause):
    result, flows = capped("features", gzip.compress(start) + four_gigabytes())
    assert (result.returncode, len(flows)) == (2, 1), result.stderr
    assert cause in result.stderr.splitlines()[-1]


def test_deeply_nested_packets_are_counted():
    tunnel = PING[0].frame[14:]
    for _ in range(3000):
        tunnel = ip(CAMERA, HUB, 4, tunnel)
    tags = b"\x00\x01\x81\x00" * 100_000
    frames = [ethernet(CAMERA, HUB, 0x0800, tunnel), ethernet(CAMERA, HUB, 0x8100, tags)]
    result, flows = capped("features", pcap([*PING, *(Packet(T0 + 1, frame) for frame in frames)]))
    assert (result.returncode, len(flows)) == (0, 1), result.stderr
    assert "skipped 2 nested too deeply" in result.stderr


def test_a_message_is_refused_before_it_is_unpacked():
    message = write_columns(b"", {"start": np.zeros(1_000_000, "i8")})
    size = struct.pack("<q", 8_000_000)
    program = "import sys; from redshank_core.kafka.batches import *; decode_flows(sys.stdin.buffer.read())"
    result = subprocess.run(
        [sys.executable, "-c", program],
        input=message.replace(size, struct.pack("<q", 10**10)),
        capture_output=True,
        preexec_fn=cap,
        check=False,
    )
    assert result.stderr.endswith(
        b"UnreadableError: unpacks to 10,000,000,000 bytes; the limit is 4,194,304\n"
    )


def test_too_many_devices_get_a_warning():
    devices = (Host(f"10.{1 + n // 250}.0.{1 + n % 250}") for n in range(30_000))
    talks = (datagrams(T0 + n, device, 4000, HUB, 53, b"q", b"a") for n, device in enumerate(devices))
    result, _ = capped("scan", pcap(packet for talk in talks for packet in talk))
    assert result.returncode == 0, result.stderr
    assert "warning: more devices than the limit of 16,384" in result.stderr


def test_further_attacks_share_one_incident_that_says_so():
    packets = []
    for scanner in attacks.strangers(1000, ROUTER_MAC):
        victim = Host("192.168." + scanner.ip.split(".", 2)[2], "02:00:00:00:00:07")
        packets += attacks.scan(T0, scanner, [victim], range(1, 18), alive=0)
    result, incidents = capped("scan", pcap(sorted(packets)))
    assert result.returncode == 0, result.stderr
    scans = [incident for incident in incidents if incident["kind"] == "scan"]
    assert len(scans) == 512 + 1
    assert sum(incident["summary"].startswith("Too many") for incident in scans) == 1
