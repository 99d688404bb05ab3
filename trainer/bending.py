"""Bending each feature's scale, so that what tells the classes apart outlasts corruption."""

import numpy as np
import torch
from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.augmentation import STRONG_VIEW, as_from_zeek, corrupt
from trainer.network.branches import PiecewiseLinear
from trainer.network.loss import attack_log_odds
from trainer.recipe import Recipe

_BATCH_ROWS, _MOST_STEPS = 256, 4000
_BINS, _WIDTH = 6, 64
_LEARNING_RATE = 5e-3
# Attack-or-not, against the ten classes.
_VERDICT_WEIGHT = 3.0
# The price of a curve's ups and downs. Without it they zigzag, and a small error in a value changes verdicts.
_ROUGHNESS_WEIGHT = 0.04


def bend(
    places: np.ndarray,
    joined: np.ndarray,
    levels: np.ndarray,
    category: np.ndarray,
    emphasis: np.ndarray,
    class_weights: np.ndarray,
    recipe: Recipe,
    lowest: float,
) -> np.ndarray:
    """`places[f, i]` is where level i of feature f lies; level 0 is an absent value, and stays at 0.

    `joined[f, i]` says that levels i and i + 1 are neighbouring numbers, which should stay close.
    A small network learns the classes from corrupted rows alone, and may move every place between `lowest`
    and 1 as it does. Rows are drawn in proportion to their `emphasis`.
    """
    random = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    features, width = places.shape
    moving = torch.tensor(places, dtype=torch.float32, requires_grad=True)
    neighbours = torch.from_numpy(joined)
    present = torch.arange(width) > 0
    network = _small_network(features)
    steps = min(max(recipe.epochs * len(levels) // _BATCH_ROWS // 2, 1), _MOST_STEPS)
    optimizer = torch.optim.Adam([moving, *network.parameters()], _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    weights = torch.tensor(class_weights, dtype=torch.float32)
    for batch in random.choice(len(levels), (steps, _BATCH_ROWS), p=emphasis / emphasis.sum()):
        cells = torch.from_numpy(levels[batch].T).long()
        scaled = (moving * present).gather(1, cells).T
        logits = network(_corrupted(scaled, recipe, random))
        truth = torch.from_numpy(category[batch]).long()
        verdict_error = nn.functional.binary_cross_entropy_with_logits(
            attack_log_odds(logits - weights.log()), (truth != NORMAL).float()
        )
        error = nn.functional.cross_entropy(logits, truth, weights) + _VERDICT_WEIGHT * verdict_error
        roughness = (moving.diff().abs() * neighbours).sum() / features
        optimizer.zero_grad()
        (error + _ROUGHNESS_WEIGHT * roughness).backward()
        optimizer.step()
        schedule.step()
        moving.data.clamp_(lowest, 1)
    return (moving.detach() * present).numpy()


def _small_network(features: int) -> nn.Module:
    return nn.Sequential(
        PiecewiseLinear(_BINS),
        nn.Flatten(),
        nn.Linear(features * _BINS, _WIDTH),
        nn.ReLU(),
        nn.Linear(_WIDTH, _WIDTH),
        nn.ReLU(),
        nn.Linear(_WIDTH, len(CATEGORIES)),
    )


def _corrupted(scaled: Tensor, recipe: Recipe, random: np.random.Generator) -> Tensor:
    """The strong view, with gradients to the values that were neither zeroed nor clipped."""
    clean = as_from_zeek(scaled.detach().numpy(), recipe.inputs, recipe.zeek_share, random)
    seen = corrupt(clean, STRONG_VIEW, random)
    return torch.from_numpy(seen) + (scaled - scaled.detach()) * torch.from_numpy(
        (clean > 0) & (seen % 1 > 0)
    )
