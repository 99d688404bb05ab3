"""Records the cases, or those named, into OUT, and lists them in OUT/cases.tsv. It needs root.

Usage: python -m simulation.lab OUT [NAME...] [--seed N] [--jobs N]
A NAME is a case's or a family's. The exit status is 1 if a case could not be recorded.
"""

import csv
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from simulation.lab.command import argument_parser, check_machine, chosen_recipes, run_isolated
from simulation.lab.recipes import RECIPES


def _update_table(path: Path, rows: list[dict[str, str]]) -> None:
    earlier = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    by_case = {row["case"]: row for row in (*csv.DictReader(earlier, delimiter="\t"), *rows)}
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(by_case[case] for case in sorted(by_case))


def main() -> int:
    parser = argument_parser(__doc__)
    arguments = parser.parse_args()
    recipes = chosen_recipes(parser, arguments.names, RECIPES)
    check_machine()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [
            pool.submit(run_isolated, "simulation.lab.record", recipe.name, arguments.seed, arguments.out)
            for recipe in recipes
        ]
    rows = [json.loads(output) for run in runs if (output := run.result())]
    if rows:
        _update_table(arguments.out / "cases.tsv", rows)
    return 0 if len(rows) == len(recipes) else 1


if __name__ == "__main__":
    sys.exit(main())
