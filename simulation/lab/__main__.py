"""Records the cases, or those named, into OUT, and lists them in OUT/cases.tsv. It needs root.

Usage: python -m simulation.lab OUT [NAME...] [--seed N] [--jobs N]
A NAME is a case's or a family's. The exit status is 1 if a case could not be recorded.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from simulation.lab.recipes import RECIPES

_PACKAGES = """
    bind9-dnsutils busybox-static curl dirb dns2tcp dnsmasq-base dropbear-bin ethtool gcc hydra iodine
    iproute2 iputils-ping libc6-dev lighttpd mbpoll mosquitto mosquitto-clients ncat netcat-traditional
    openssh-client openssl ptunnel-ng python3-pymodbus python3-serial-asyncio radvd socat wget
    wireshark-common
"""
_UNSHARE = ("unshare", "--net", "--mount", "--ipc", "--pid", "--mount-proc", "--kill-child")


def _missing_packages() -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${Package}:${db:Status-Status} "]
    states = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    return [package for package in _PACKAGES.split() if f"{package}:installed" not in states]


def _record(name: str, seed: int, out: Path) -> dict[str, str] | None:
    with tempfile.TemporaryDirectory(prefix="redshank-lab-") as scratch:
        command = [
            *_UNSHARE,
            sys.executable,
            "-m",
            "simulation.lab.record",
            name,
            str(seed),
            str(out),
            scratch,
        ]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    print(f"{name}: {result.stderr.strip() if result.returncode else 'recorded'}", flush=True)
    return None if result.returncode else json.loads(result.stdout)


def _update_table(path: Path, rows: list[dict[str, str]]) -> None:
    earlier = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    by_case = {row["case"]: row for row in (*csv.DictReader(earlier, delimiter="\t"), *rows)}
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(by_case[case] for case in sorted(by_case))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=6, help="cases at a time; they mostly wait")
    arguments = parser.parse_args()
    wanted = set(arguments.names or RECIPES)
    if unknown := wanted - {*RECIPES, *(recipe.family for recipe in RECIPES.values())}:
        parser.error(f"no such case or family: {', '.join(sorted(unknown))}")
    if missing := _missing_packages():
        sys.exit(f"Packages are missing: apt-get install --no-install-recommends {' '.join(missing)}")
    if os.geteuid():
        sys.exit("The lab needs root, to make namespaces and devices.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    names = [name for name, recipe in RECIPES.items() if wanted & {name, recipe.family}]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        rows = [
            row for row in pool.map(lambda name: _record(name, arguments.seed, arguments.out), names) if row
        ]
    if rows:
        _update_table(arguments.out / "cases.tsv", rows)
    return 0 if len(rows) == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
