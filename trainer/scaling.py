"""Fitting the preprocessing to the training rows."""

from collections import Counter

import numpy as np

from redshank_core.features import CATEGORICAL, COLUMN
from redshank_core.model.preprocessing import ABSENT, Curve, Scaling, coarsen
from trainer.data.rows import Rows
from trainer.recipe import Recipe

_QUANTILE_ROWS = 100_000
_KNOTS = 96
# Quantile scaling keeps the values below this free, so that an absent value looks like no real one.
_LOWEST = 0.1
# The most of the range that one repeated value may take. Most features are mostly 0.
_WIDEST_TIE = 0.15


def fit_scaling(rows: Rows, training: np.ndarray, recipe: Recipe) -> Scaling:
    """`training` is in random order."""
    sample = rows.values[np.sort(training[:_QUANTILE_ROWS])]
    extremes = np.array([(np.fmin.reduce(part), np.fmax.reduce(part)) for part in rows.chunks(training)])
    lowest, highest = np.fmin.reduce(extremes[:, 0]), np.fmax.reduce(extremes[:, 1])
    curves = []
    for name in recipe.inputs:
        column = COLUMN[name]
        known = sample[:, column][sample[:, column] >= 0]
        if name in CATEGORICAL:
            curves.append(_category_curve(name, known, recipe.quantile_scaling))
        elif not len(known):
            curves.append(_curve(name, np.zeros(1), np.full(1, ABSENT)))
        elif recipe.quantile_scaling:
            curves.append(_quantile_curve(name, known))
        else:
            knots = np.unique([lowest[column], highest[column]])
            curves.append(_curve(name, knots, np.arange(len(knots))))
    return Scaling(curves=tuple(curves))


def _category_curve(name: str, codes: np.ndarray, by_frequency: bool) -> Curve:
    seen = Counter(CATEGORICAL[name][code] for code in codes.astype(int)).most_common()
    if not seen:
        return Curve(feature=name, names=("",), scaled=(ABSENT,))
    if by_frequency:
        names, counts = zip(*seen, strict=True)
        scaled = _spread(np.array(counts) ** 0.75)
    else:
        names = tuple(sorted(dict(seen)))
        scaled = np.arange(1, len(names) + 1) / len(names)
    return Curve(feature=name, names=names, scaled=tuple(scaled.round(5).tolist()))


def _quantile_curve(name: str, values: np.ndarray) -> Curve:
    distinct, counts = np.unique(coarsen(values), return_counts=True)
    scaled = _spread(np.minimum(counts, _WIDEST_TIE * len(values)))
    targets = np.linspace(scaled[0], scaled[-1], _KNOTS)
    # The values on both sides of each target, so that a much repeated value keeps its step.
    after = np.searchsorted(scaled, targets).clip(max=len(scaled) - 1)
    kept = np.union1d(after, (after - 1).clip(min=0))
    return _curve(name, distinct[kept], scaled[kept])


def _spread(widths: np.ndarray) -> np.ndarray:
    """The middles of adjoining stretches with these relative widths."""
    return _LOWEST + (1 - _LOWEST) * (np.cumsum(widths) - widths / 2) / widths.sum()


def _curve(name: str, knots: np.ndarray, scaled: np.ndarray) -> Curve:
    short = tuple(float(f"{knot:.6g}") for knot in knots)
    return Curve(feature=name, knots=short, scaled=tuple(scaled.astype(float).round(4).tolist()))
