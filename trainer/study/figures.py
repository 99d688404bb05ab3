"""Every figure of a study, as one JSON document. Accuracies and losses are fractions."""

import itertools
from collections.abc import Sequence

import numpy as np

from redshank_core.state import State
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.audit import holds_official_test_set
from trainer.data.rows import Rows
from trainer.data.twins import ceiling, fingerprints
from trainer.evaluation.metrics import Figures, areas, bootstrap, confusion_matrix, headline, mcnemar
from trainer.study.claims import CLAIMS
from trainer.study.plan import FOLDS, FULL, LONE_BRANCHES, NO_SEVERITY, Plan
from trainer.study.runs import Runs

FORMAT_VERSION = 1
_RARE = ("Worms", "Shellcode", "Backdoor", "DoS")
# Which way is better, for the figures that a mechanism is judged by.
_JUDGED = {"binary.accuracy": 1, "multiclass.macro_f1": 1, "corruption_loss": -1}


def study_figures(plan: Plan, runs: Runs, whole_test: Rows) -> Figures:
    """Trains whatever `runs` does not have yet. Its test rows may be a sample of `whole_test`."""
    truth = runs.truth
    answers = {name: [runs.hybrid(name, recipe) for recipe in each] for name, each in plan.ablation.items()}
    ablation = {name: _over_seeds(each, truth) | {"paper": CLAIMS[name]} for name, each in answers.items()}
    compared = {name: answers[name][0] for name in (FULL, *LONE_BRANCHES)}
    folds = [runs.fold(number, plan.recipe) for number in range(FOLDS)]
    severities = {scale: runs.hybrid(f"Severity x{scale:g}", each) for scale, each in plan.severities.items()}
    severities |= {0.0: answers[NO_SEVERITY][0], 1.0: answers[FULL][0]}
    field = {
        name: [runs.hybrid(f"field: {name}", each) for each in recipes]
        for name, recipes in plan.field.items()
    }
    baselines = {
        "LightGBM, studied columns": [runs.lightgbm(plan.recipe, False)],
        "LightGBM, field columns": [runs.lightgbm(recipe, False) for recipe in plan.field[FULL]],
        "LightGBM, field columns and weights": [runs.lightgbm(recipe, True) for recipe in plan.field[FULL]],
    }
    return {
        "format_version": FORMAT_VERSION,
        "preset": plan.preset.value,
        "seeds": [recipe.seed for recipe in plan.ablation[FULL]],
        "recipe": plan.recipe.model_dump(),
        "field_recipe": plan.field[FULL][0].model_dump(),
        "data": _data(runs, whole_test),
        "models": {
            name: _in_detail(answer, truth) | {"paper": CLAIMS[name]} for name, answer in compared.items()
        },
        "ablation": ablation,
        "mechanisms": {
            name: _effect(ablation[FULL], each) for name, each in ablation.items() if name.startswith("No ")
        },
        "mcnemar": [_compare(*pair, truth) for pair in itertools.combinations(compared.items(), 2)],
        "cross_validation": _spread([_flat(fold, fold["truth"]) for fold in folds]),
        "severity": [{"scale": scale, **_severity(severities[scale], truth)} for scale in sorted(severities)],
        "attention": answers[FULL][0]["attention"],
        "field": {name: _over_seeds(each, truth) for name, each in field.items()},
        "lightgbm": {name: _over_seeds(each, truth) for name, each in baselines.items()},
    }


def _data(runs: Runs, whole_test: Rows) -> Figures:
    return {
        "training": [source.model_dump() for source in runs.training.sources],
        "test": [source.model_dump() for source in runs.test.sources],
        "training_rows": len(runs.training),
        "test_rows": len(runs.test),
        "whole_test_rows": len(whole_test),
        "official_test_set": len(whole_test.sources) == 1 and holds_official_test_set(whole_test),
        "test_rows_also_in_training": int(
            np.isin(fingerprints(runs.test), fingerprints(runs.training)).sum()
        ),
        "ceiling": ceiling(whole_test),
    }


def _dotted(nested: Figures) -> Figures:
    return {f"{group}.{name}": value for group, values in nested.items() for name, value in values.items()}


def _flat(answer: State, truth: np.ndarray) -> dict[str, float]:
    figures = _dotted(headline(confusion_matrix(truth, answer["category"])))
    if "corrupted_category" in answer:
        corrupted = headline(confusion_matrix(truth, answer["corrupted_category"]))["binary"]["accuracy"]
        figures |= {
            "corrupted_accuracy": corrupted,
            "corruption_loss": figures["binary.accuracy"] - corrupted,
        }
    return figures


def _spread(samples: Sequence[dict[str, float]]) -> Figures:
    table = np.array([list(sample.values()) for sample in samples])
    deviations = table.std(axis=0, ddof=1).tolist() if len(table) > 1 else [None] * table.shape[1]
    return {
        name: {"mean": float(values.mean()), "sd": deviation, "values": values.tolist()}
        for name, values, deviation in zip(samples[0], table.T, deviations, strict=True)
    }


def _over_seeds(answers: Sequence[State], truth: np.ndarray) -> Figures:
    return _spread([_flat(answer, truth) for answer in answers])


def _in_detail(answer: State, truth: np.ndarray) -> Figures:
    confusion = confusion_matrix(truth, answer["category"])
    return {
        "figures": _flat(answer, truth)
        | _dotted({"binary": areas(truth != NORMAL, answer["attack_probability"])}),
        "intervals": _dotted(bootstrap(confusion, 0)),
        "confusion": confusion.tolist(),
        "history": answer["history"],
        "parameters": answer["parameters"],
    }


def _effect(full: Figures, without: Figures) -> Figures:
    """What a mechanism adds. It helps or hurts only if the seeds with it and those without do not overlap."""
    effects = {}
    for name, sign in _JUDGED.items():
        gains = sign * np.subtract.outer(full[name]["values"], without[name]["values"])
        verdict = "helps" if gains.min() > 0 else "hurts" if gains.max() < 0 else "no clear effect"
        effects[name] = {
            "change": full[name]["mean"] - without[name]["mean"],
            "verdict": verdict if len(gains) >= 3 else "too few seeds",
        }
    return effects


def _compare(first: tuple[str, State], second: tuple[str, State], truth: np.ndarray) -> Figures:
    named = [answer["category"] for _, answer in (first, second)]
    return {
        "first": first[0],
        "second": second[0],
        "binary": mcnemar(*[(category == NORMAL) == (truth == NORMAL) for category in named]),
        "multiclass": mcnemar(*[category == truth for category in named]),
    }


def _severity(answer: State, truth: np.ndarray) -> Figures:
    confusion = confusion_matrix(truth, answer["category"])
    recall = {
        name: float(confusion[code, code] / confusion[code].sum())
        for code, name in enumerate(CATEGORIES)
        if name in _RARE and confusion[code].any()
    }
    return {"figures": _flat(answer, truth), "recall": recall}
