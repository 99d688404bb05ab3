"""Fitting the preprocessing to the training rows."""

from typing import NamedTuple

import numpy as np

from redshank_core.features import CATEGORICAL, COLUMN
from redshank_core.model.preprocessing import ABSENT, Curve, Scaling, coarsen
from redshank_core.vocabulary import NORMAL
from trainer.bending import bend
from trainer.cut_points import cut_worth
from trainer.data.rows import Rows, natural_counts
from trainer.network.loss import class_weights
from trainer.recipe import Recipe

_QUANTILE_ROWS = 100_000
_QUANTILES = 64
# Quantile scaling keeps the values below this free, so that an absent value looks like no real one.
_LOWEST = 0.1
# The most that one repeated value counts for among the quantiles. Most features are mostly 0.
_WIDEST_TIE = 0.03
# The share of a scale that is learnt from the labels. The rest is quantiles, which keep unlike values apart.
_LEARNT = 0.85
_FEWEST_ROWS_OF_A_NAME = 20


class _Ladder(NamedTuple):
    """A feature's values or names in order, their quantiles, and each row's place among them."""

    steps: np.ndarray
    quantiles: np.ndarray
    levels: np.ndarray


def fit_scaling(rows: Rows, training: np.ndarray, recipe: Recipe) -> Scaling:
    """`training` is in random order."""
    if recipe.quantile_scaling:
        return _quantile_scaling(rows, np.sort(training[:_QUANTILE_ROWS]), recipe)
    return _min_max_scaling(rows, training, recipe)


def _min_max_scaling(rows: Rows, training: np.ndarray, recipe: Recipe) -> Scaling:
    seen: dict[str, list[np.ndarray]] = {name: [] for name in recipe.inputs}
    for values in rows.chunks(training):
        for name, parts in seen.items():
            distinct = np.unique(values[:, COLUMN[name]])
            distinct = distinct[distinct >= 0]
            parts.append(distinct if name in CATEGORICAL or len(distinct) < 2 else distinct[[0, -1]])
    curves = []
    for name, parts in seen.items():
        steps = np.unique(np.concatenate(parts))
        if name in CATEGORICAL:
            steps = np.unique(_names(name, steps))
            curves.append(_curve(name, steps, np.arange(1, len(steps) + 1) / max(len(steps), 1)))
        else:
            steps = steps[[0, -1]] if len(steps) > 1 else steps
            curves.append(_curve(name, steps, np.arange(len(steps))))
    return Scaling(curves=tuple(curves))


def _quantile_scaling(rows: Rows, sample: np.ndarray, recipe: Recipe) -> Scaling:
    """Each scale starts stretched where a forest parts the classes, and is then bent against corruption."""
    values, category = rows.take(sample), rows.category[sample]
    ladders = [_ladder(name, values[:, COLUMN[name]], category != NORMAL) for name in recipe.inputs]
    levels = np.column_stack([ladder.levels for ladder in ladders])
    worth = cut_worth(levels, category, recipe.seed)
    # Level 0 is an absent value, so step i is level i + 1.
    spans = [slice(1, len(ladder.steps) + 1) for ladder in ladders]
    places = np.zeros(worth.shape)
    joined = np.zeros_like(places[:, 1:], bool)
    for number, (name, span) in enumerate(zip(recipe.inputs, spans, strict=True)):
        places[number, span] = _above_absent(np.cumsum(worth[number])[: span.stop - 1])
        joined[number, 1 : span.stop - 1] = name not in CATEGORICAL
    weights = class_weights(natural_counts(rows, sample), recipe)
    emphasis = rows.emphasis(sample, recipe.data_set_emphasis)
    places = bend(places, joined, levels, category, emphasis, weights, recipe, _LOWEST)
    curves = (
        _curve(name, ladder.steps, _LEARNT * place[span] + (1 - _LEARNT) * _above_absent(ladder.quantiles))
        for name, ladder, place, span in zip(recipe.inputs, ladders, places, spans, strict=True)
    )
    return Scaling(curves=tuple(curves))


def _ladder(name: str, column: np.ndarray, is_attack: np.ndarray) -> _Ladder:
    known = column >= 0
    levels = np.zeros(len(column), np.int16)
    if not known.any():
        return _Ladder(np.zeros(0), np.zeros(0), levels)
    cells = _names(name, column[known]) if name in CATEGORICAL else coarsen(column[known])
    steps, step_of_row, counts = np.unique(cells, return_inverse=True, return_counts=True)
    if name in CATEGORICAL:
        # By their share of attacks; rare names end up together in the middle.
        share = (np.bincount(step_of_row, is_attack[known]) + _FEWEST_ROWS_OF_A_NAME / 2) / (
            counts + _FEWEST_ROWS_OF_A_NAME
        )
        order = np.argsort(share, kind="stable")
        steps, counts, step_of_row = steps[order], counts[order], np.argsort(order)[step_of_row]
    widths = np.minimum(counts, _WIDEST_TIE * len(cells))
    quantiles = np.cumsum(widths) - widths / 2
    kept = np.arange(len(steps))
    if name not in CATEGORICAL:
        # The values on both sides of each quantile, so that a much repeated value keeps its step.
        after = np.searchsorted(quantiles, np.linspace(quantiles[0], quantiles[-1], _QUANTILES)).clip(
            max=kept[-1]
        )
        kept = np.union1d(after, (after - 1).clip(min=0))
    levels[known] = np.searchsorted(kept, step_of_row, side="right")
    return _Ladder(steps[kept], quantiles[kept], levels)


def _names(feature: str, codes: np.ndarray) -> np.ndarray:
    return np.array(CATEGORICAL[feature])[codes.astype(int)]


def _above_absent(rising: np.ndarray) -> np.ndarray:
    unit = (rising - rising[:1]) / max(np.ptp(rising), 1e-12) if len(rising) else rising
    return _LOWEST + (1 - _LOWEST) * unit


def _curve(feature: str, steps: np.ndarray, scaled: np.ndarray) -> Curve:
    """A feature that training never saw a value of is always absent."""
    places = tuple(scaled.astype(float).round(5).tolist()) or (ABSENT,)
    if feature in CATEGORICAL:
        return Curve(feature=feature, names=tuple(steps.tolist()) or ("",), scaled=places)
    return Curve(feature=feature, knots=tuple(float(f"{knot:.6g}") for knot in steps) or (0,), scaled=places)
