"""From ten probabilities to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from redshank_core.vocabulary import CATEGORIES, NORMAL

ATTACK_THRESHOLD = 0.5


@dataclass(frozen=True)
class Verdicts:
    """`category` is a code into CATEGORIES, and NORMAL exactly where the flow is not flagged."""

    category: np.ndarray
    attack_probability: np.ndarray
    probabilities: np.ndarray

    def __len__(self) -> int:
        return len(self.category)

    def __getitem__(self, rows: Any) -> "Verdicts":
        return Verdicts(self.category[rows], self.attack_probability[rows], self.probabilities[rows])

    def __setitem__(self, rows: Any, other: "Verdicts") -> None:
        self.category[rows] = other.category
        self.attack_probability[rows] = other.attack_probability
        self.probabilities[rows] = other.probabilities

    @staticmethod
    def normal(size: int) -> "Verdicts":
        """For flows that no model is asked about."""
        probabilities = np.zeros((size, len(CATEGORIES)), np.float32)
        probabilities[:, NORMAL] = 1
        return Verdicts(np.full(size, NORMAL, np.uint8), np.zeros(size, np.float32), probabilities)

    @staticmethod
    def join(parts: Sequence["Verdicts"]) -> "Verdicts":
        """One from one or more."""
        return Verdicts(
            np.concatenate([part.category for part in parts]),
            np.concatenate([part.attack_probability for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
        )


def decide(probabilities: np.ndarray, category_weights: np.ndarray) -> Verdicts:
    """Attack or not from the probabilities as they are; then the category, with rare ones weighted up."""
    attack_probability = 1 - probabilities[:, NORMAL]
    category = (probabilities * _attack_weights(category_weights)).argmax(axis=1).astype(np.uint8)
    category[attack_probability <= ATTACK_THRESHOLD] = NORMAL
    return Verdicts(category, attack_probability, probabilities)


def certainty(verdicts: Verdicts, category_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How sure each verdict is of attack-or-not, and of the category (1 where there is no attack)."""
    # One long row per class: NumPy is slow along a short last axis.
    weighted = np.multiply(verdicts.probabilities.T, _attack_weights(category_weights)[:, None], order="C")
    share = weighted.max(axis=0) / np.maximum(sum(weighted), np.float32(1e-30))
    of_verdict = np.maximum(verdicts.attack_probability, 1 - verdicts.attack_probability)
    return of_verdict, np.where(verdicts.category == NORMAL, np.float32(1), share)


def _attack_weights(category_weights: np.ndarray) -> np.ndarray:
    weights = category_weights.astype(np.float32)
    weights[NORMAL] = 0
    return weights
