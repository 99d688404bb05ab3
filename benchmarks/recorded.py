"""Scores the lab's recordings by family, by the same rules as the corpus.

Usage: python -m benchmarks.recorded [FOLDER] [--model DIR]
FOLDER holds cases.tsv. The exit status is 1 if an attack is missed or an ordinary case raises an incident.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.corpus import score_attacks, score_ordinary
from benchmarks.tables import read_cases
from redshank_core.model.bundle import load_bundle
from simulation.lab.recipe import ORDINARY

RECORDED = Path(__file__).parent.parent / "tests" / "recorded"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=RECORDED)
    parser.add_argument("--model", default="open")
    arguments = parser.parse_args()
    bundle, folder = load_bundle(arguments.model), arguments.folder
    cases = read_cases(folder / "cases.tsv")
    scored = score_attacks(bundle, folder, [case for case in cases if case["family"] != ORDINARY], peer={})
    raised = score_ordinary(bundle, folder, [case for case in cases if case["family"] == ORDINARY])
    return 0 if all(each.found for each in scored) and not raised else 1


if __name__ == "__main__":
    sys.exit(main())
