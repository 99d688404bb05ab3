"""What training does to a batch of scaled rows so that the model depends on no one input or window.

A row begins with its `features`. Any further columns are its shape.
"""

from typing import NamedTuple

import numpy as np

from redshank_core.model.entropy import entropy, histogram
from redshank_core.model.inputs import CONTENT_NAMES
from redshank_core.model.preprocessing import ABSENT, NOT_IN_LOGS

# How busy a flow's hosts are, how fast its path is, and its hosts' TCP stacks.
_SURROUNDINGS = (
    "ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm",
    "dur rate sload dload sinpkt dinpkt sjit djit tcprtt synack ackdat",
    "swin dwin sloss dloss state",
)
_WINDOWS = 8


class Corruption(NamedTuple):
    zeroed: float
    noise: float


WEAK_VIEW = Corruption(0.10, 0.05)
# Also the paper's test of robustness.
STRONG_VIEW = Corruption(0.20, 0.10)


def corrupt(
    scaled: np.ndarray, features: int, corruption: Corruption, random: np.random.Generator
) -> np.ndarray:
    """Zero some features, add Gaussian noise to the rest, and stay within [0, 1].

    The noise on a shape is in proportion, so that it invents no byte and no packet.
    """
    noise = corruption.noise * random.standard_normal(scaled.shape, np.float32)
    noise[:, features:] *= 2 * scaled[:, features:]
    noisy = (scaled + noise).clip(0, 1)
    noisy[:, :features] *= random.random((len(scaled), features), np.float32) >= corruption.zeroed
    return noisy


def as_from_logs(
    scaled: np.ndarray, features: tuple[str, ...], share: float, random: np.random.Generator
) -> np.ndarray:
    """Take from a share of the rows what Zeek's logs lack, and from half of those the names and requests."""
    chances = np.full(scaled.shape[1], share)
    chances[: len(features)] *= [
        1 if name in NOT_IN_LOGS else (name in CONTENT_NAMES) / 2 for name in features
    ]
    return np.where(random.random((len(scaled), 1)) < chances, np.float32(ABSENT), scaled)


def in_other_surroundings(
    scaled: np.ndarray,
    features: tuple[str, ...],
    quiet: np.ndarray,
    share: float,
    random: np.random.Generator,
) -> np.ndarray:
    """Give a share of the `quiet` rows the network of another, which is easier to learn than the attack."""
    moved, (rows,) = scaled.copy(), np.nonzero(quiet)
    for names in _SURROUNDINGS:
        columns = np.flatnonzero(np.isin(features, names.split()))
        chosen = rows[random.random(len(rows)) < share]
        moved[np.ix_(chosen, columns)] = scaled[np.ix_(random.choice(rows, len(chosen)), columns)]
    return moved


def batch_entropy(features: np.ndarray, bins: int) -> np.ndarray:
    """The batch's own entropy, repeated for each row."""
    return np.tile(entropy(histogram(features, bins)), (len(features), 1))


def varied_entropy(features: np.ndarray, bins: int, random: np.random.Generator) -> np.ndarray:
    """For each row, the entropy of a window that copies of some other row have partly or wholly flooded."""
    usual = histogram(features, bins) / len(features)
    floods = np.array([histogram(row[np.newaxis], bins) for row in random.choice(features, _WINDOWS)])
    flooded = random.beta(0.5, 0.5, (_WINDOWS, 1, 1))
    return entropy(flooded * floods + (1 - flooded) * usual)[random.integers(_WINDOWS, size=len(features))]
