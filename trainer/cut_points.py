"""Where along each feature the classes part, according to a small forest of random trees."""

import numpy as np

from redshank_core.vocabulary import CATEGORIES, NORMAL

_TREES, _DEPTH = 48, 6
_ROWS_PER_TREE = 10_000
_FEATURES_PER_LEVEL = 5
# Telling two attacks apart, against telling an attack from benign traffic.
_CATEGORY_WORTH = 0.6


def cut_worth(levels: np.ndarray, category: np.ndarray, seed: int) -> np.ndarray:
    """`levels` is (rows, features) of whole numbers. Entry [f, i] is the worth of a cut above level i."""
    random = np.random.default_rng(seed)
    features, width = levels.shape[1], int(levels.max()) + 1
    worth = np.zeros((features, width))
    for _ in range(_TREES):
        drawn = random.integers(len(levels), size=min(len(levels), _ROWS_PER_TREE))
        sample, classes, node = levels[drawn], category[drawn], np.zeros(len(drawn), int)
        for depth in range(_DEPTH):
            tried = random.permutation(features)[:_FEATURES_PER_LEVEL]
            gains = np.concatenate(
                [_gains(node, 2**depth, sample[:, f], width, classes) for f in tried], axis=1
            )
            choice, cut = np.divmod(gains.argmax(axis=1), width)
            np.add.at(worth, (tried[choice], cut), gains.max(axis=1).round(6).clip(min=0))
            node = 2 * node + (sample[np.arange(len(sample)), tried[choice][node]] > cut[node])
    return worth


def _gains(node: np.ndarray, nodes: int, level: np.ndarray, width: int, category: np.ndarray) -> np.ndarray:
    """The fall in Gini impurity for every node and every cut."""
    cells = (category.astype(int) * nodes + node) * width + level
    below = (
        np.bincount(cells, minlength=len(CATEGORIES) * nodes * width).reshape(-1, nodes, width).cumsum(axis=2)
    )
    whole = below[:, :, -1:]
    return _purity(below) + _purity(whole - below) - _purity(whole)


def _purity(counts: np.ndarray) -> np.ndarray:
    rows, benign = counts.sum(axis=0), counts[NORMAL]
    return (benign**2 + (rows - benign) ** 2 + _CATEGORY_WORTH * (counts**2).sum(axis=0)) / np.maximum(
        rows, 1
    )
