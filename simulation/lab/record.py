"""Records one case. The lab's command starts it in new namespaces, and reads the case's row from it."""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simulation.lab.host import LabError, wait_until
from simulation.lab.network import HOME_BRIDGE, Lab
from simulation.lab.recipe import Recipe
from simulation.lab.recipes import RECIPES

# dumpcap gets its packets from the kernel in blocks, some time after they pass.
_DRAIN_SECONDS = 1.5


def record(recipe: Recipe, seed: str, out: Path) -> dict[str, str]:
    lab = Lab(random.Random(f"{recipe.name} {seed}"))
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
    row = recipe.row(lab)
    (out / recipe.family).mkdir(exist_ok=True)
    (out / recipe.file).write_bytes(gzip.compress(capture, mtime=0))
    return row


def main(name: str, seed: str, out: str, scratch: str) -> None:
    if os.getpid() != 1:
        sys.exit("This needs namespaces of its own: run python -m simulation.lab")
    # The mount hides the hosts' roots from the parent, which then has only an empty folder to remove.
    subprocess.run(["mount", "-t", "tmpfs", "scratch", scratch], check=True)
    tempfile.tempdir = scratch
    try:
        print(json.dumps(record(RECIPES[name], seed, Path(out))))
    except LabError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
