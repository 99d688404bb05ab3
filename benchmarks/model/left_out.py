"""The corpus's quiet attacks and ordinary cases, each scored by a model that was trained without its source.

`--ablation` adds the recipe's variants and LightGBM. `--techniques` leaves out kinds of attack, not sources.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.model.cases import FALSE_RATE, Scores, Traffic, read_traffic
from benchmarks.model.runs import VARIANTS, fit, once, training_parts, variant
from benchmarks.tables import print_table
from redshank_core.model.inputs import SHAPE_PARTS
from redshank_core.state import State
from trainer.data.rows import Part, Rows, collect
from trainer.hardware import prepare_device
from trainer.recipe import Recipe
from trainer.settings import TrainerSettings
from trainer.study.baseline import lightgbm_answers

_FOLDS = 2
# Folders of the shared data that come from one source.
_SAME_SOURCE = {"ntop-ndpi": "ndpi", "chrissanders-packets": "sanders", "lifecycle": "nku-lifecycle"}
_TECHNIQUES = {
    "Tunnels": ("dns_tunnel", "icmp_tunnel", "dga"),
    "Miners": ("mining",),
    "Shells and command channels": ("shell", "c2"),
    "Exploits and web scans": ("exploit", "shellcode", "web_scan"),
}
_ZEROED = {
    "as it is": slice(0),
    "CNN zeroed": SHAPE_PARTS["byte_profile"],
    "BiLSTM zeroed": SHAPE_PARTS["first_packets"],
}
Fold = tuple[Rows, list[Traffic]]
Model = Callable[[Rows, Recipe, list[Traffic]], State]


def hybrid(rows: Rows, recipe: Recipe, traffic: list[Traffic]) -> State:
    """Each case's probabilities, in one array, for each of _ZEROED."""
    fitted, answers = fit(rows, recipe), {}
    for name, columns in (
        _ZEROED.items() if recipe == variant("Full", recipe.profile) else [("as it is", slice(0))]
    ):
        scaled = [fitted.preprocess(each.inputs) for each in traffic]
        for each in scaled:
            each[:, columns] = 0
        answers[name] = np.concatenate([fitted.verdicts([each]).attack_probability for each in scaled])
    return answers


def lightgbm(rows: Rows, recipe: Recipe, traffic: list[Traffic]) -> State:
    inputs = np.concatenate([each.inputs for each in traffic])
    test = Rows(inputs, *np.zeros((2, len(inputs)), int))
    return {
        "as it is": lightgbm_answers(rows, test, np.arange(len(test)), recipe, True)["attack_probability"]
    }


def scores(folds: Sequence[Fold], recipe: Recipe, model: Model = hybrid) -> dict[str, Scores]:
    answers = [once(rows, recipe, model.__name__, partial(model, rows, recipe, own)) for rows, own in folds]
    traffic = [each for _, own in folds for each in own]
    ends = np.cumsum([len(each.inputs) for each in traffic])[:-1]
    return {
        name: Scores.of(traffic, np.split(np.concatenate([each[name] for each in answers]), ends))
        for name in answers[0]
    }


def by_source(parts: list[Part], traffic: list[Traffic]) -> Iterator[Fold]:
    """Sources go to the folds in turn, in the order of their names."""

    def source(folder: str) -> str:
        return _SAME_SOURCE.get(folder, folder)

    def source_of(part: Part) -> str:
        place = Path(part.group or "")
        return source((place.parent if place.is_file() else place).name)

    sources = sorted({source(each.source) for each in traffic})
    for out in (sources[number::_FOLDS] for number in range(_FOLDS)):
        rows = collect(part for part in parts if source_of(part) not in out)
        yield rows, [each for each in traffic if source(each.source) in out]


def without(families: tuple[str, ...], parts: list[Part], traffic: list[Traffic]) -> Fold:
    """No attack of the corpus is trained on, and none of these families from the lab."""
    lab = {f"Lab: {family}" for family in families}
    rows = collect(
        part for part in parts if part.source.name not in lab and "corpus" not in Path(part.group or "").parts
    )
    return rows, [each for each in traffic if each.family in (*families, "ordinary")]


def figures(name: str, each: Scores) -> tuple[object, ...]:
    found = f"{each.found()} of {len(each.attacks)}"
    return name, found, f"{each.false_rate():.2%}", each.found_at(FALSE_RATE), f"{each.area():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path, help="what python -m simulation.lab.training recorded")
    parser.add_argument("--bundle", choices=("open", "field"), default="open", help="whose data to train on")
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--techniques", action="store_true")
    options = parser.parse_args()
    data = Path(os.environ.setdefault("REDSHANK_TEST_DATA", "../shared/data"))
    prepare_device(TrainerSettings(device="cpu"))
    parts = training_parts(options.bundle, data, options.lab)
    traffic = list(read_traffic(data / "corpus", "attacks.tsv", "ordinary.tsv"))
    folds, full = list(by_source(parts, traffic)), variant("Full", options.bundle)

    def rows() -> Iterator[tuple[object, ...]]:
        yield from (figures(f"Full, {name}", each) for name, each in scores(folds, full).items())
        if options.ablation:
            yield figures("LightGBM", scores(folds, full, lightgbm)["as it is"])
            for name in list(VARIANTS)[1:]:
                yield figures(name, scores(folds, variant(name, options.bundle))["as it is"])
        for name, families in _TECHNIQUES.items() if options.techniques else ():
            yield figures(f"{name} left out", scores([without(families, parts, traffic)], full)["as it is"])

    print_table(("Model", "Attacks found", "Ordinary flows flagged", "Found at 1%", "ROC area"), rows())


if __name__ == "__main__":
    main()
