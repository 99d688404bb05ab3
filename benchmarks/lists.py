"""How long a million indicators take to load, and what they and 1,000 rules cost a scan, in CPU seconds.

Usage: python -m benchmarks.lists [--indicators N] [--rules N] [--packets N] [--rounds N]
"""

import argparse
import ipaddress
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import workloads
from benchmarks.policies import fleet_policy
from detector.catalogue import Catalogue
from detector.intel.index import Index
from detector.intel.reading import read_list
from detector.stage import Detector
from redshank.scanning import Scan
from redshank.settings import load_settings


def _indicators(count: int) -> Iterator[str]:
    """Half are domains, and of the addresses one in ten is a range and one in ten IPv6."""
    chance = random.Random(0)
    for number in range(count):
        address = chance.randrange(11 << 24, 100 << 24)
        if number % 2:
            ending = chance.choice(["com", "net", "ru"])
            yield f"{'cdn.' * (number % 3 == 0)}{chance.getrandbits(48):x}.{ending}"
        elif number % 20 == 0:
            yield f"{ipaddress.IPv4Address(address & ~15)}/28"
        else:
            yield str(ipaddress.ip_address(address if number % 20 > 2 else 0x2A01 << 112 | address << 64 | 1))


def _as_stix(values: list[str]) -> str:
    def pattern(value: str) -> str:
        kind = "ipv6-addr" if ":" in value else "domain-name" if value[-1].isalpha() else "ipv4-addr"
        return f"[{kind}:value = '{value}']"

    shared = {"type": "indicator", "modified": "2027-01-01T00:00:00.000Z", "pattern_type": "stix"}
    objects = [shared | {"id": f"indicator--{n}", "pattern": pattern(each)} for n, each in enumerate(values)]
    return json.dumps({"type": "bundle", "objects": objects})


_FORMATS: dict[str, Callable[[list[str]], str]] = {
    "plain": "\n".join,
    "CSV": lambda values: "\n".join(["seen,indicator", *(f"2027-01-01,{each}" for each in values)]),
    "STIX": _as_stix,
}


def _load_seconds(path: Path) -> float:
    began = time.process_time()
    Index([read_list(path)])
    return time.process_time() - began


def _scan_seconds(capture: Path, catalogue: Catalogue) -> float:
    """From the first packet to the last incident."""
    settings = load_settings()
    run = Scan([str(capture)], settings)
    run.detector = Detector(run.detector.scorer.bundle, settings.detector, catalogue)
    began = time.process_time()
    for _ in run.batches():
        pass
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--indicators", type=int, default=1_000_000)
    parser.add_argument("--rules", type=int, default=1000)
    parser.add_argument("--packets", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "redshank-lists")
    options = parser.parse_args()
    folder, values = options.folder, list(_indicators(options.indicators))
    folder.mkdir(exist_ok=True)
    (folder / "first").write_text("first.example")
    # The first loads the compiled code.
    _load_seconds(folder / "first")
    print("| List | Loads in |\n|---|---|")
    for name, write in _FORMATS.items():
        (folder / name).write_text(write(values))
        print(f"| {name} | {_load_seconds(folder / name):.1f} s |", flush=True)
    flood = workloads.flood(folder, options.packets // 2)
    cases = {
        "Ordinary traffic": (workloads.ordinary(folder, options.packets, 1000), "home"),
        "A flood of new flows": (flood, "any"),
        "The same, and each breaks a rule": (flood, "home"),
    }
    listed = {"intel": [folder / "plain"]}
    both = listed | {"policy": [folder / "policy.toml"]}
    catalogues = [load_settings(detector=each).catalogue() for each in ({}, listed)]
    print("\n| Traffic | Without | Speed lost to the list | To the list and the rules |\n|---|---|---|---|")
    for name, (capture, clients) in cases.items():
        (folder / "policy.toml").write_text(fleet_policy(options.rules, clients))
        setups = [*catalogues, load_settings(detector=both).catalogue()]
        rounds = [[_scan_seconds(capture, catalogue) for catalogue in setups] for _ in range(options.rounds)]
        bare, *slower = map(min, zip(*rounds, strict=True))
        lost = " | ".join(f"{1 - bare / each:.0%}" for each in slower)
        print(f"| {name} | {bare:.2f} s | {lost} |", flush=True)


if __name__ == "__main__":
    main()
