"""Fuzzes one parser for some CPU time: python -m tests.fuzz TARGET [--minutes N] [--seed FIRST]."""

import argparse
import faulthandler
import random
import resource
import time
import traceback

from tests.fuzz.targets import TARGETS

HANG_SECONDS = 600
MEMORY_BYTES = 2 * 2**30

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("target", choices=TARGETS)
parser.add_argument("--minutes", type=float, default=10)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()

faulthandler.enable()
resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
seed, inputs, findings = options.seed, 0, {}
while time.process_time() < options.minutes * 60:
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    try:
        inputs += TARGETS[options.target](random.Random(seed))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1][:2]
        if findings.setdefault(place, seed) == seed:
            print(f"seed {seed}:", "".join(traceback.format_exception(error, limit=-3)), flush=True)
    seed += 1
print(f"{options.target}: {inputs:,} inputs, seeds {options.seed} to {seed - 1}, {len(findings)} findings")
raise SystemExit(bool(findings))
