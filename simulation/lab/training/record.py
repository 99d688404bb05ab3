"""Records one round of one recipe. The training command starts it in new namespaces."""

import random
from pathlib import Path

from simulation.lab.recipe import recipes_of
from simulation.lab.record import record, run_case
from simulation.lab.training.catalogue import recipe_modules
from simulation.lab.training.labels import save_labels
from simulation.lab.training.surroundings import VariedLab


def _round(name: str, seed: str, number: str, out: str) -> None:
    recipe, lab = recipes_of(recipe_modules())[name], VariedLab(random.Random(f"{name} {seed} {number}"))
    capture = Path(out, recipe.family, name, f"{number}.pcap.gz")
    record(recipe, lab, capture)
    save_labels(capture, recipe, lab.attack_flows)


if __name__ == "__main__":
    run_case(_round)
