"""What the speed benchmark runs: Redshank's paths, and its peers."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.argus import argus_command

ARGUS = "Argus: flows"
_FEATURES = """
import sys
from redshank.pipeline import read_features
for batch in read_features(sys.argv[1:]): pass
"""
# Its flow statistics are the nearest thing to our features. Its deep inspection is off, in its favour.
_NFSTREAM = """
import sys, nfstream
for flow in nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0, n_meters=1): pass
"""
_PYSHARK = """
import sys, pyshark
for packet in pyshark.FileCapture(sys.argv[1], keep_packets=False): pass
"""
_TSHARK_FIELDS = "frame.time_epoch ip.src ip.dst ip.len tcp.stream udp.stream"


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[[Path], list[str]]
    # A slow tool reads only this many packets from the front of the capture.
    most_packets: int | None = None
    env: dict[str, str] = field(default_factory=dict)


def ours_and_argus(folder: Path) -> list[Contender]:
    redshank = [sys.executable, "-m", "redshank"]
    return [
        Contender("Reading the file", lambda file: ["dd", f"if={file}", "of=/dev/null", "bs=1M"]),
        Contender("Redshank: features", lambda file: [sys.executable, "-c", _FEATURES, str(file)]),
        Contender(
            "Redshank: features as CSV",
            lambda file: [*redshank, "features", str(file), "--output", str(folder / "features.csv")],
        ),
        Contender("Redshank: incidents", lambda file: [*redshank, "scan", str(file)]),
        Contender(ARGUS, lambda file: argus_command(file, folder / "flows.argus")),
    ]


def slower_peers(folder: Path) -> list[Contender]:
    # NFStream brings pandas, which would slow Arrow's start, so it is kept out of our environment.
    target = folder / "nfstream"
    if not target.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target", target, "nfstream==6.6.0"], check=True
        )
    fields = [part for name in _TSHARK_FIELDS.split() for part in ("-e", name)]
    return [
        Contender(
            "NFStream: flows",
            lambda file: [sys.executable, "-c", _NFSTREAM, str(file)],
            300_000,
            {"PYTHONPATH": str(target)},
        ),
        Contender(
            "tshark: fields", lambda file: ["tshark", "-n", "-r", str(file), "-T", "fields", *fields], 50_000
        ),
        Contender("pyshark: packets", lambda file: [sys.executable, "-c", _PYSHARK, str(file)], 1000),
    ]
