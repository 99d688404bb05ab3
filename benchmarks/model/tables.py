"""The recipe on public tables: its ablation on UNSW-NB15's training rows, and results across data sets.

Neither reads UNSW-NB15's test set.
"""

import argparse
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.model.runs import VARIANTS, fit, once, unsw_sample, variant
from benchmarks.tables import print_table
from redshank.training.inputs import read_rows
from redshank_core.features import FEATURE_NAMES
from redshank_core.model.bundle import load_bundle
from redshank_core.state import State
from redshank_core.vocabulary import NORMAL
from trainer.data.rows import Rows, collect, sample
from trainer.evaluation.evaluate import evaluate, scaled_chunks, shuffled
from trainer.evaluation.metrics import areas, confusion_matrix, headline
from trainer.hardware import prepare_device
from trainer.recipe import Recipe
from trainer.settings import TrainerSettings
from trainer.study.baseline import lightgbm_answers

_HELD_SHARE, _MOST_ROWS = 0.25, 20_000
_EPOCHS = 50
_IN_ALL_TABLES = ("dur", "proto", "service", "state", "sbytes", "dbytes")


def halves(rows: Rows) -> tuple[Rows, Rows]:
    """Rows to train on, and rows to measure on."""
    held, kept = np.split(shuffled(rows, 0), [round(_HELD_SHARE * len(rows))])
    training, test = (Rows(rows.take(each), rows.category[each], rows.group[each]) for each in (kept, held))
    return training, test


def answers(training: Rows, recipe: Recipe, tests: list[Rows]) -> State:
    fitted = fit(training, recipe)
    verdicts = [
        fitted.verdicts(scaled_chunks(each, np.arange(len(each)), fitted.preprocess)) for each in tests
    ]
    return {
        "category": [each.category for each in verdicts],
        "attack_probability": [each.attack_probability for each in verdicts],
    }


def ablation(training: Rows, test: Rows) -> Iterator[tuple[object, ...]]:
    """A table has no shape, so here all three branches read its features, as in the paper."""

    def row(name: str, category: np.ndarray) -> tuple[object, ...]:
        figures = headline(confusion_matrix(test.category, category))
        binary = figures["binary"]
        return (
            name,
            f"{binary['accuracy']:.1%}",
            f"{binary['fpr']:.1%}",
            f"{figures['multiclass']['macro_f1']:.3f}",
        )

    inputs = tuple(name for name in variant("Full").inputs if name in FEATURE_NAMES)
    recipes = {name: variant(name, shape=False, inputs=inputs, epochs=_EPOCHS) for name in VARIANTS}
    full = recipes["Full"]
    yield row("LightGBM", lightgbm_answers(training, test, np.arange(len(test)), full, True)["category"])
    for name in ("Full", "No DNN"):
        recipes[f"{name}, half the epochs"] = recipes[name].model_copy(update={"epochs": _EPOCHS // 2})
    for name, recipe in recipes.items():
        yield row(
            name,
            once(training, recipe, "ablation", partial(answers, training, recipe, [test]))["category"][0],
        )


def across(sets: dict[str, tuple[Rows, Rows]]) -> Iterator[tuple[object, ...]]:
    def cell(accuracy: float, false_rate: float, area: float | None) -> str:
        return f"{accuracy:.0%}, {false_rate:.0%}, " + ("-" if area is None else f"{area:.2f}")

    recipe, tests = variant("Full", inputs=_IN_ALL_TABLES), [test for _, test in sets.values()]
    for name, (training, _) in sets.items():
        found, cells = once(training, recipe, "across", partial(answers, training, recipe, tests)), []
        for test, category, probability in zip(
            tests, found["category"], found["attack_probability"], strict=True
        ):
            binary = headline(confusion_matrix(test.category, category))["binary"]
            cells.append(
                cell(
                    binary["accuracy"], binary["fpr"], areas(test.category != NORMAL, probability)["roc_auc"]
                )
            )
        yield name, *cells
    for name in ("open", "field"):
        # The first are among `field`'s training rows.
        figures = [evaluate(load_bundle(name), test)["binary"] for test in tests[1:]]
        yield (
            f"The `{name}` bundle",
            "",
            *(cell(each["accuracy"], each["fpr"], each["roc_auc"]) for each in figures),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("ablation", "across"))
    what, data = parser.parse_args().what, Path(os.environ.get("REDSHANK_TEST_DATA", "../shared/data"))
    prepare_device(TrainerSettings(device="cpu"))
    unsw = halves(collect(unsw_sample(data)))
    if what == "ablation":
        print_table(("Variant", "Binary accuracy", "False positives", "Macro-F1"), ablation(*unsw))
        return
    ton_iot, kdd_training, kdd_test = (
        sample(read_rows([data / "corpus" / "tables" / name], print), _MOST_ROWS)
        for name in (
            "ton-iot-train-test-network.parquet",
            "nsl-kdd-train-20percent.txt.gz",
            "nsl-kdd-test.txt.gz",
        )
    )
    sets = {"UNSW-NB15": unsw, "TON_IoT": halves(ton_iot), "NSL-KDD": (kdd_training, kdd_test)}
    print_table(("Trained on", *sets), across(sets))


if __name__ == "__main__":
    main()
