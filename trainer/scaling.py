"""Fitting the preprocessing to the training rows."""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from redshank_core.features import CATEGORICAL
from redshank_core.model.inputs import INPUT_COLUMN
from redshank_core.model.preprocessing import ABSENT, Curve, Scaling, coarsen
from redshank_core.vocabulary import NORMAL
from trainer.data.rows import Rows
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
_TREES, _DEPTH, _ROWS_PER_TREE = 48, 8, 10_000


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
            distinct = np.unique(values[:, INPUT_COLUMN[name]])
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
    return Scaling(curves=tuple(curves), shape=recipe.shape)


def _quantile_scaling(rows: Rows, sample: np.ndarray, recipe: Recipe) -> Scaling:
    """Each scale is stretched where a forest parts the classes."""
    values, category = rows.take(sample), rows.category[sample]
    ladders = [_ladder(name, values[:, INPUT_COLUMN[name]], category != NORMAL) for name in recipe.inputs]
    worth = _cut_worth(np.column_stack([ladder.levels for ladder in ladders]), category, recipe.seed)
    curves = []
    for name, ladder, cuts in zip(recipe.inputs, ladders, worth, strict=True):
        # Level 0 is an absent value, so step i lies above the cuts up to that over level i.
        learnt = _above_absent(np.cumsum(cuts)[: len(ladder.steps)])
        places = _LEARNT * learnt + (1 - _LEARNT) * _above_absent(ladder.quantiles)
        curves.append(_curve(name, ladder.steps, places))
    unread, untimed = np.isnan(values[:, [INPUT_COLUMN["recognised"], INPUT_COLUMN["sinpkt"]]]).T
    as_logs = recipe.shape and not unread.all() and bool(untimed[unread].all())
    return Scaling(curves=tuple(curves), shape=recipe.shape, unread_as_logs=as_logs)


def _cut_worth(levels: np.ndarray, category: np.ndarray, seed: int) -> np.ndarray:
    """Entry [f, i] is how much the forest's cuts above level i of feature f lower its impurity."""
    forest = RandomForestClassifier(
        _TREES, max_depth=_DEPTH, max_samples=min(len(levels), _ROWS_PER_TREE), random_state=seed
    )
    worth = np.zeros((levels.shape[1], int(levels.max()) + 1))
    for tree in (each.tree_ for each in forest.fit(levels, category).estimators_):
        (cuts,) = np.nonzero(tree.children_left >= 0)
        impurity = tree.impurity * tree.weighted_n_node_samples
        gains = impurity[cuts] - impurity[tree.children_left[cuts]] - impurity[tree.children_right[cuts]]
        np.add.at(worth, (tree.feature[cuts], tree.threshold[cuts].astype(int)), gains.clip(min=0))
    return worth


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
