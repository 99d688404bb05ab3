"""Records one case. The lab's command starts it in new namespaces, and reads the case's row from it."""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from simulation.lab.host import LabError, wait_until
from simulation.lab.network import HOME_BRIDGE, Lab
from simulation.lab.recipe import Recipe
from simulation.lab.recipes import RECIPES

# dumpcap gets its packets from the kernel in blocks, some time after they pass.
_DRAIN_SECONDS = 1.5


def record(recipe: Recipe, lab: Lab, target: Path) -> None:
    lab.build()
    file = Path(tempfile.mkdtemp()) / "capture"
    # Plain pcap, as pcapng would describe this machine.
    dumpcap = subprocess.Popen(["dumpcap", "-q", "-P", "-i", HOME_BRIDGE, "-w", file], stderr=subprocess.PIPE)
    wait_until(file.exists, "dumpcap")
    recipe.steps(lab)
    time.sleep(_DRAIN_SECONDS)
    dumpcap.terminate()
    dumpcap.wait()
    capture = file.read_bytes()
    if os.uname().version.encode() in capture or os.uname().release.encode() in capture:
        raise LabError("the capture names this machine's kernel")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(gzip.compress(capture, mtime=0))


def run_case(case: Callable[..., None]) -> None:
    """The other end of `run_isolated`, whose arguments the case gets."""
    if os.getpid() != 1:
        sys.exit("This needs namespaces of its own: run python -m simulation.lab")
    scratch, *arguments = sys.argv[1:]
    # The mount hides the hosts' roots from the parent, which then has only an empty folder to remove.
    subprocess.run(["mount", "-t", "tmpfs", "scratch", scratch], check=True)
    tempfile.tempdir = scratch
    try:
        case(*arguments)
    except LabError as error:
        sys.exit(str(error))


def _case(name: str, seed: str, out: str) -> None:
    recipe, lab = RECIPES[name], Lab(random.Random(f"{name} {seed}"))
    record(recipe, lab, Path(out) / recipe.file)
    print(json.dumps(recipe.row(lab)))


if __name__ == "__main__":
    run_case(_case)
