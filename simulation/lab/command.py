"""What the lab's two commands share: their arguments, their checks, and a case's namespaces."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from simulation.lab.recipe import Recipe

_PACKAGES = """
    bind9-dnsutils busybox-static curl dirb dns2tcp dnsmasq-base dropbear-bin ethtool gcc hydra iodine
    iproute2 iputils-ping libc6-dev lighttpd mbpoll mosquitto mosquitto-clients ncat netcat-traditional
    openssh-client openssl ptunnel-ng python3-pymodbus python3-serial-asyncio radvd socat wget
    wireshark-common
"""
_UNSHARE = ("unshare", "--net", "--mount", "--ipc", "--pid", "--mount-proc", "--kill-child")


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=6, help="cases at a time; they mostly wait")
    return parser


def chosen_recipes(
    parser: argparse.ArgumentParser, names: list[str], recipes: dict[str, Recipe]
) -> list[Recipe]:
    wanted = set(names or recipes)
    if unknown := wanted - {*recipes, *(recipe.family for recipe in recipes.values())}:
        parser.error(f"no such case or family: {', '.join(sorted(unknown))}")
    return [recipe for name, recipe in recipes.items() if wanted & {name, recipe.family}]


def check_machine(more_packages: str = "") -> None:
    query = ["dpkg-query", "--show", "--showformat=${Package}:${db:Status-Status} "]
    states = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    packages = sorted({*_PACKAGES.split(), *more_packages.split()})
    if missing := [package for package in packages if f"{package}:installed" not in states]:
        sys.exit(f"Packages are missing: apt-get install --no-install-recommends {' '.join(missing)}")
    if os.geteuid():
        sys.exit("The lab needs root, to make namespaces and devices.")


def run_isolated(module: str, name: str, *arguments: object) -> str | None:
    """Runs a module that records one case. Returns what it printed, or None if it failed."""
    with tempfile.TemporaryDirectory(prefix="redshank-lab-") as scratch:
        command = [*_UNSHARE, sys.executable, "-m", module, scratch, name, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    print(f"{name}: {result.stderr.strip() if result.returncode else 'recorded'}", flush=True)
    return None if result.returncode else result.stdout
