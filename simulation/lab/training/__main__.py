"""Records the model's training data into OUT, and labels all that is there in OUT/labels.toml. It needs root.

Usage: python -m simulation.lab.training OUT [NAME...] [--seed N] [--rounds N] [--jobs N]
A NAME is a recipe's or a family's. The exit status is 1 if a round could not be recorded.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from simulation.lab.command import argument_parser, check_machine, chosen_recipes, run_isolated
from simulation.lab.recipe import recipes_of
from simulation.lab.training.catalogue import recipe_modules
from simulation.lab.training.labels import write_label_file

_RECORDER = "simulation.lab.training.record"


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="recordings of each recipe")
    arguments = parser.parse_args()
    modules = recipe_modules()
    recipes = chosen_recipes(parser, arguments.names, recipes_of(modules))
    check_machine(" ".join(getattr(module, "PACKAGES", "") for module in modules))
    arguments.out.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(arguments.jobs)
    try:
        runs = [
            pool.submit(run_isolated, _RECORDER, recipe.name, arguments.seed, number, arguments.out)
            for number in range(1, arguments.rounds + 1)
            for recipe in recipes
        ]
        return 1 if None in [run.result() for run in runs] else 0
    finally:
        pool.shutdown(cancel_futures=True)
        write_label_file(arguments.out)


if __name__ == "__main__":
    sys.exit(main())
