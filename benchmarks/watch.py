"""What `redshank watch` promises: `python -m benchmarks.watch [kills|latency|rate]...`. Two parts need root.

Live traffic passes between two test hosts in network namespaces with no route out.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import live
from benchmarks.deployment import REDSHANK, Process
from benchmarks.one_box import Box
from redshank.synthetic.example import START, example_packets
from redshank.synthetic.packets import Packet, pcap_header, pcap_record

KILLS, TURNS, SCANS = 20, 60, 3
RATES = (260_000, 500_000)
_IDLE_SECONDS = 12
# Prints when it began.
_PORT_SCAN = """
import socket, sys, time
print(time.time())
for port in range(1, 1001):
    with socket.socket() as probe:
        probe.connect_ex((sys.argv[1], port))
"""


def kills(folder: Path) -> None:
    """The example, every other day, so that each turn has incidents of its own."""
    capture, packets, chance = folder / "turns.pcap", example_packets(START), random.Random(0)
    with capture.open("wb") as stream:
        stream.write(pcap_header())
        for later in range(0, TURNS * 2 * 86_400, 2 * 86_400):
            stream.writelines(pcap_record(Packet(at + later, *rest)) for at, *rest in packets)
    scanned = subprocess.check_output(
        [*REDSHANK, "scan", capture, "--format", "json"], stderr=subprocess.DEVNULL
    )
    expected = {each["id"]: each for each in map(json.loads, scanned.splitlines())}
    with closing(Box(folder / "kills")) as box:
        early = 0
        for _ in range(KILLS):
            _kill_after_news(box, capture, chance)
            early += box.incidents() != expected
        box.watch("--read", capture).wait()
        repeats = Counter((each["id"], each["revision"]) for each in box.revisions())
        found = box.incidents()
        same = sum(found.get(name) == incident for name, incident in expected.items())
        print(
            f"{KILLS} kills, {early} of them before the end: {same} of {len(expected)} incidents of `scan`, "
            f"{len(found) - same} others, {repeats.total() - len(repeats)} revisions printed twice."
        )


def _kill_after_news(box: Box, capture: Path, chance: random.Random) -> None:
    process = box.watch("--read", capture)
    before = box.output.stat().st_size
    box.until(lambda: box.output.stat().st_size > before or process.popen.poll() is not None, 0.005)
    time.sleep(chance.uniform(0, 0.2))
    process.kill()


@contextmanager
def _capturing(folder: Path, *flags: object) -> Iterator[tuple[Box, Process]]:
    """It has one core. Its dumpcap runs on the receiving host, on any core."""
    cores = sorted(os.sched_getaffinity(0))
    with closing(Box(folder)) as box:
        shim, anywhere = folder / "dumpcap", f"taskset -c {','.join(map(str, cores))}"
        shim.write_text(
            f'#!/bin/sh\nexec {anywhere} ip netns exec {live.RECEIVER} {shutil.which("dumpcap")} "$@"\n'
        )
        shim.chmod(0o755)
        box.environment["PATH"] = f"{folder}:{os.environ['PATH']}"
        yield box, box.watch("--interface", "eth0", *flags, program=["taskset", "-c", cores[-1], *REDSHANK])


def latency(folder: Path) -> None:
    print("| Seconds from a port scan's first packet to its line | Idle with the console | After the scan |")
    print("|---|---|---|")
    scan = [
        "ip",
        "netns",
        "exec",
        live.SENDER,
        sys.executable,
        "-c",
        _PORT_SCAN,
        live.ADDRESSES[live.RECEIVER],
    ]
    for turn in range(SCANS):
        with (
            live.two_hosts(),
            _capturing(folder / f"scan-{turn}", "--console", "--port", 0) as (box, process),
        ):
            idle = _idle_megabytes(box, process)
            began = float(subprocess.check_output(scan))
            box.until(box.revisions)
            seconds = time.time() - began
            print(f"| {seconds:.1f} | {idle:.0f} MB | {_idle_megabytes(box, process):.0f} MB |")


def _idle_megabytes(box: Box, process: Process) -> float:
    for view in ("pulse", "incidents", "devices", "fleet", "models"):
        box.ask_console(view)
    time.sleep(_IDLE_SECONDS)
    return process.megabytes()


def rate(folder: Path) -> None:
    print("| Packets a second | dumpcap alone drops | Packets a second | `watch` drops | CPU s a million |")
    print("|---" * 5 + "|")
    for wanted in RATES:
        with live.two_hosts():
            peer_rate, peer_drops = live.dumpcap_alone(wanted)
            with _capturing(folder / f"rate-{wanted}") as (_, process):
                before = process.metric("process_cpu_seconds_total")
                reached = live.send(wanted)
                busy = (process.metric("process_cpu_seconds_total") - before) * 1e6 / (wanted * live.SECONDS)
                process.stop()
                drops = max(wanted * live.SECONDS - process.events("input ended")[0]["packets"], 0)
        print(f"| {peer_rate:,.0f} | {peer_drops:,} | {reached:,.0f} | {drops:,} | {busy:.1f} |")


def main() -> None:
    parts = {part.__name__: part for part in (kills, latency, rate)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
            print()


if __name__ == "__main__":
    main()
