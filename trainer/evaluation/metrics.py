"""The paper's metrics, as fractions. A ratio of nothing to nothing is 0."""

import math
from typing import Any

import numpy as np

from redshank_core.model.verdicts import Verdicts
from redshank_core.vocabulary import CATEGORIES, NORMAL

Figures = dict[str, Any]
FIGURE_NAMES = {
    "binary.accuracy": "Binary accuracy",
    "binary.precision": "Binary precision",
    "binary.recall": "Binary recall",
    "binary.f1": "Binary F1",
    "binary.fnr": "False-negative rate",
    "binary.fpr": "False-positive rate",
    "binary.roc_auc": "ROC area",
    "binary.pr_auc": "PR area",
    "multiclass.accuracy": "Ten-class accuracy",
    "multiclass.macro_precision": "Macro precision",
    "multiclass.macro_recall": "Macro recall",
    "multiclass.macro_f1": "Macro-F1",
}
RESAMPLES = 1000
_CLASSES = len(CATEGORIES)
_CALIBRATION_BINS = 15


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """True classes down, predicted ones across."""
    return np.bincount(truth.astype(int) * _CLASSES + predicted, minlength=_CLASSES**2).reshape(_CLASSES, -1)


def headline(confusion: np.ndarray) -> Figures:
    """Macro averages are over the classes that occur in the data."""
    total, quiet = confusion.sum(), confusion[NORMAL, NORMAL]
    false_alarms, missed = confusion[NORMAL].sum() - quiet, confusion[:, NORMAL].sum() - quiet
    caught = total - quiet - false_alarms - missed
    present = confusion.sum(axis=1) > 0
    binary = {
        "accuracy": _ratio(caught + quiet, total),
        "precision": _ratio(caught, caught + false_alarms),
        "recall": _ratio(caught, caught + missed),
        "f1": _ratio(2 * caught, 2 * caught + false_alarms + missed),
        "fpr": _ratio(false_alarms, false_alarms + quiet),
        "fnr": _ratio(missed, caught + missed),
    }
    macro = {f"macro_{name}": float(each[present].mean()) for name, each in _by_class(confusion).items()}
    return {
        "binary": {name: float(value) for name, value in binary.items()},
        "multiclass": {"accuracy": float(confusion.trace() / total), **macro},
    }


def measure(truth: np.ndarray, verdicts: Verdicts, seed: int = 0) -> Figures:
    confusion = confusion_matrix(truth, verdicts.category)
    figures = headline(confusion)
    figures["binary"] |= areas(truth != NORMAL, verdicts.attack_probability)
    figures["binary"]["calibration_error"] = calibration_error(truth != NORMAL, verdicts.attack_probability)
    by_class, support = _by_class(confusion), confusion.sum(axis=1)
    by_class["flagged"] = _ratio(support - confusion[:, NORMAL], support)
    per_class = {
        name: {"support": int(support[code])} | {key: float(each[code]) for key, each in by_class.items()}
        for code, name in enumerate(CATEGORIES)
    }
    return {
        "rows": len(truth),
        **figures,
        "per_class": per_class,
        "intervals": bootstrap(confusion, seed),
        "confusion": confusion.tolist(),
    }


def bootstrap(confusion: np.ndarray, seed: int) -> Figures:
    """95% intervals. Resampling rows is the same as drawing the matrix's cells from a multinomial."""
    total = confusion.sum()
    draws = np.random.default_rng(seed).multinomial(total, confusion.ravel() / total, RESAMPLES)
    samples = [headline(draw.reshape(confusion.shape)) for draw in draws]
    return {
        group: {
            name: np.percentile([s[group][name] for s in samples], (2.5, 97.5)).tolist() for name in names
        }
        for group, names in samples[0].items()
    }


def areas(is_attack: np.ndarray, score: np.ndarray) -> dict[str, float | None]:
    """Under the ROC curve, and under the precision-recall curve as average precision."""
    if is_attack.all() or not is_attack.any():
        return {"roc_auc": None, "pr_auc": None}
    _, level = np.unique(-score, return_inverse=True)
    caught, alarms = (np.bincount(level, weights=side).cumsum() for side in (is_attack, ~is_attack))
    recall = np.r_[0, caught / caught[-1]]
    return {
        "roc_auc": float(np.trapezoid(recall, np.r_[0, alarms / alarms[-1]])),
        "pr_auc": float(np.diff(recall) @ (caught / (caught + alarms))),
    }


def calibration_error(is_attack: np.ndarray, probability: np.ndarray) -> float:
    """The mean gap between the stated probability and the share of attacks, over equal bins."""
    cell = (probability * _CALIBRATION_BINS).astype(int).clip(0, _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(cell, weights=probability - is_attack)).sum() / len(probability))


def mcnemar(first_right: np.ndarray, second_right: np.ndarray) -> Figures:
    """With continuity correction; exact where fewer than 25 rows tell the two models apart."""
    only_first, only_second = (
        int((first_right & ~second_right).sum()),
        int((second_right & ~first_right).sum()),
    )
    differing = only_first + only_second
    statistic = max(abs(only_first - only_second) - 1, 0) ** 2 / max(differing, 1)
    if differing < 25:
        tail = sum(math.comb(differing, k) for k in range(min(only_first, only_second) + 1))
        p_value = min(1.0, 2 * tail / 2**differing)
    else:
        p_value = math.erfc(math.sqrt(statistic / 2))
    return {"only_first": only_first, "only_second": only_second, "statistic": statistic, "p_value": p_value}


def _by_class(confusion: np.ndarray) -> dict[str, np.ndarray]:
    right, named, support = confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)
    return {
        "precision": _ratio(right, named),
        "recall": _ratio(right, support),
        "f1": _ratio(2 * right, named + support),
    }


def _ratio(part: Any, whole: Any) -> np.ndarray:
    return part / np.maximum(whole, 1)
