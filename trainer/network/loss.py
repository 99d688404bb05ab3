"""Weighted cross-entropy on the clean rows, plus the disagreement between two corrupted views."""

import numpy as np
import torch
from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.augmentation import STRONG_VIEW, WEAK_VIEW, corrupt
from trainer.calibration import Calibration
from trainer.recipe import Recipe

# In log-odds: how far towards benign the strong view is pulled, so that damaged evidence raises no alarm.
_LEAN = 0.4


def class_weights(counts: np.ndarray, recipe: Recipe) -> np.ndarray:
    """They sum to 1. A class with no rows counts as the rarest of the others."""
    counts = np.where(counts > 0, counts, counts[counts > 0].min())
    weights = np.array([recipe.severities[name] for name in CATEGORIES]) / counts**recipe.frequency_power
    return weights / weights.sum()


def attack_log_odds(logits: Tensor) -> Tensor:
    return logits[:, torch.arange(len(CATEGORIES)) != NORMAL].logsumexp(dim=1) - logits[:, NORMAL]


def training_loss(
    network: nn.Module,
    scaled: np.ndarray,
    entropy: np.ndarray,
    category: np.ndarray,
    weights: Tensor,
    recipe: Recipe,
    random: np.random.Generator,
    calibration: Calibration | None = None,
) -> Tensor:
    """The clean rows and both views share one forward pass, and so one draw of branch dropout.

    The first rows get the views. `calibration` is the previous epoch's.
    """
    viewed = max(round(recipe.view_share * len(scaled)), 1) if recipe.consistency_weight else 0
    views = [corrupt(scaled[:viewed], view, random) for view in (WEAK_VIEW, STRONG_VIEW)]
    features = np.concatenate([scaled, *views])
    entropies = np.concatenate([entropy, entropy[:viewed], entropy[:viewed]])
    logits = network(*(torch.from_numpy(array).to(weights.device) for array in (features, entropies)))
    clean, weak, strong = logits.split([len(scaled), viewed, viewed])
    loss = nn.functional.cross_entropy(clean, torch.from_numpy(category).long().to(weights.device), weights)
    if viewed:
        disagreement = (weak.softmax(dim=1) - strong.softmax(dim=1)).square().sum(dim=1).mean()
        # Two views can also agree by both ignoring the row. The anchor rules that out.
        anchor = clean[:viewed].detach().softmax(dim=1)
        drift = (nn.functional.cross_entropy(weak, anchor) + nn.functional.cross_entropy(strong, anchor)) / 2
        consistency = disagreement + recipe.anchor_weight * drift
        if calibration and recipe.verdict_weight:
            verdicts = (attack_log_odds(calibration.logits(each)) for each in (clean[:viewed], weak, strong))
            consistency = consistency + recipe.verdict_weight * _verdict_drift(*verdicts)
        loss = loss + recipe.consistency_weight * consistency
    return loss


def _verdict_drift(clean: Tensor, weak: Tensor, strong: Tensor) -> Tensor:
    views = torch.cat([weak + _LEAN / 2, strong + _LEAN])
    return nn.functional.binary_cross_entropy_with_logits(views, clean.detach().sigmoid().repeat(2))
