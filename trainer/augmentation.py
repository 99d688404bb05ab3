"""What training does to a batch of scaled rows so that the model depends on no one feature or window."""

from typing import NamedTuple

import numpy as np

from redshank_core.features import MISSING_FEATURES
from redshank_core.model.entropy import entropy, histogram
from redshank_core.model.preprocessing import ABSENT

_NOT_IN_ZEEK = frozenset(name for names in MISSING_FEATURES.values() for name in names)
_WINDOWS = 8


class Corruption(NamedTuple):
    zeroed: float
    noise: float


WEAK_VIEW = Corruption(0.10, 0.05)
# Also the paper's test of robustness.
STRONG_VIEW = Corruption(0.20, 0.10)


def corrupt(scaled: np.ndarray, corruption: Corruption, random: np.random.Generator) -> np.ndarray:
    """Zero some features, add Gaussian noise to the rest, and stay within [0, 1]."""
    noisy = scaled + corruption.noise * random.standard_normal(scaled.shape, np.float32)
    return noisy.clip(0, 1) * (random.random(scaled.shape, np.float32) >= corruption.zeroed)


def as_from_zeek(
    scaled: np.ndarray, features: tuple[str, ...], share: float, random: np.random.Generator
) -> np.ndarray:
    """Take from a share of the rows the features that a conn.log lacks."""
    lacking = np.array([name in _NOT_IN_ZEEK for name in features])
    return np.where((random.random((len(scaled), 1)) < share) & lacking, np.float32(ABSENT), scaled)


def batch_entropy(scaled: np.ndarray, bins: int) -> np.ndarray:
    """The batch's own entropy, repeated for each row."""
    return np.tile(entropy(histogram(scaled, bins)), (len(scaled), 1))


def varied_entropy(scaled: np.ndarray, bins: int, random: np.random.Generator) -> np.ndarray:
    """For each row, the entropy of a window that copies of some other row have partly or wholly flooded."""
    usual = histogram(scaled, bins) / len(scaled)
    floods = np.array([histogram(row[np.newaxis], bins) for row in random.choice(scaled, _WINDOWS)])
    flooded = random.beta(0.5, 0.5, (_WINDOWS, 1, 1))
    return entropy(flooded * floods + (1 - flooded) * usual)[random.integers(_WINDOWS, size=len(scaled))]
