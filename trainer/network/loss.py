"""Weighted cross-entropy on the clean rows, plus the disagreement between two corrupted views."""

import numpy as np
import torch
from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES
from trainer.augmentation import STRONG_VIEW, WEAK_VIEW, corrupt
from trainer.recipe import Recipe


def class_weights(counts: np.ndarray, recipe: Recipe) -> np.ndarray:
    """They sum to 1. A class with no rows counts as the rarest of the others."""
    counts = np.where(counts > 0, counts, counts[counts > 0].min())
    weights = np.array([recipe.severities[name] for name in CATEGORIES]) / counts**recipe.frequency_power
    return weights / weights.sum()


def training_loss(
    network: nn.Module,
    scaled: np.ndarray,
    entropy: np.ndarray,
    category: np.ndarray,
    weights: Tensor,
    recipe: Recipe,
    random: np.random.Generator,
) -> Tensor:
    """The clean rows and both views share one forward pass, and the first rows get the views."""
    viewed = max(round(recipe.view_share * len(scaled)), 1) if recipe.consistency_weight else 0
    views = [corrupt(scaled[:viewed], len(recipe.inputs), view, random) for view in (WEAK_VIEW, STRONG_VIEW)]
    features = np.concatenate([scaled, *views])
    entropies = np.concatenate([entropy, entropy[:viewed], entropy[:viewed]])
    logits = network(*(torch.from_numpy(array).to(weights.device) for array in (features, entropies)))
    clean, weak, strong = logits.split([len(scaled), viewed, viewed])
    loss = nn.functional.cross_entropy(clean, torch.from_numpy(category).long().to(weights.device), weights)
    if viewed:
        disagreement = (weak.softmax(dim=1) - strong.softmax(dim=1)).square().sum(dim=1).mean()
        loss = loss + recipe.consistency_weight * disagreement
    return loss
