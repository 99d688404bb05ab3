"""Changing a network's answer on some rows, and as little as possible anywhere else.

Each row has bounds on its log-odds of an attack. A correction's bounds lie on its label's side. Those of any
other row are set by what the network said before, which also holds the calibration in place.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.augmentation import STRONG_VIEW, WEAK_VIEW, as_from_logs, corrupt
from trainer.data.rows import Part
from trainer.service.datasets import Datasets, joined

STEPS_PER_EPOCH = 100
# In log-odds: how far a found attack and a correction must go, and beyond which all answers are alike.
_CLEAR, _MARGIN, _SURE = 1.0, 3.0, 7.0
_NO_LABEL = -1
_MOST_ROWS = 12_000
_CLASS_WEIGHT = 0.2
_ATTACKS = torch.arange(len(CATEGORIES)) != NORMAL
# Scaled rows and their entropies to calibrated logits.
Forward = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Pool:
    """Scaled rows, of which each step draws `batch`. Its mean error counts by `weight`."""

    scaled: np.ndarray
    label: np.ndarray
    batch: int
    weight: float
    corrects: bool = False


def make_pools(
    datasets: Datasets,
    scale: Callable[[np.ndarray], np.ndarray],
    features: tuple[str, ...],
    random: np.random.Generator,
) -> list[Pool]:
    def labelled(parts: list[Part]) -> tuple[np.ndarray, np.ndarray]:
        """A part counts by the root of its size, so that a busy device does not drown a mark."""
        sizes, whole = np.array([len(each.category) for each in parts]), joined(parts)
        chances = np.repeat(sizes.clip(1) ** -0.5, sizes)
        drawn = np.zeros(0, int)
        if sizes.any():
            drawn = random.choice(len(chances), _MOST_ROWS, p=chances / chances.sum())
        return scale(whole.values[drawn]), whole.category[drawn].astype(int)

    def unlabelled(scaled: np.ndarray, batch: int, weight: float) -> Pool:
        return Pool(scaled, np.full(len(scaled), _NO_LABEL), batch, weight)

    wrong, label = labelled(datasets.corrections)
    category = datasets.rehearsal.category.astype(int)
    rehearsed = as_from_logs(scale(datasets.rehearsal.values), features, 0.1, random)
    attacks = rehearsed[category != NORMAL]
    # Attacks that nobody has seen lie between the known ones and the site's flows.
    others = random.choice(attacks, len(wrong))
    crossed = np.where(random.random(wrong.shape) < random.uniform(0.3, 1, (len(wrong), 1)), others, wrong)
    pools = [
        Pool(wrong, label, 64, 1, corrects=True),
        # The consistency loss: a corrupted view gets its row's answer.
        Pool(corrupt(wrong, len(features), WEAK_VIEW, random), label, 32, 0.1, corrects=True),
        Pool(*labelled(datasets.confirmations), 48, 1),
        Pool(rehearsed, category, 160, 4),
        unlabelled(corrupt(others, len(features), STRONG_VIEW, random), 32, 1),
        unlabelled(crossed, 64, 1),
        unlabelled(scale(random.permutation(datasets.unchanged)[:_MOST_ROWS]), 48, 1),
    ]
    return [each for each in pools if len(each.label)]


def adapt(
    network: nn.Module,
    forward: Forward,
    pools: list[Pool],
    entropies: np.ndarray,
    steps: int,
    learning_rate: float,
    random: np.random.Generator,
    progress: Callable[[int], None],
) -> None:
    """`forward` runs `network`. Each row is seen under one of the `entropies`."""
    # No dropout: the network is compared with itself.
    network.eval()
    scaled = torch.from_numpy(np.concatenate([each.scaled for each in pools]))
    entropy = torch.from_numpy(random.choice(entropies, len(scaled)))
    with torch.no_grad():
        before = torch.cat(
            [forward(*each) for each in zip(scaled.split(512), entropy.split(512), strict=True)]
        )
    sizes, batches = np.array([len(each.label) for each in pools]), [each.batch for each in pools]
    label = torch.from_numpy(np.concatenate([each.label for each in pools]))
    corrected = torch.from_numpy(np.repeat([each.corrects for each in pools], sizes))
    floor, ceiling, classes = _targets(before, label, corrected)
    first, size = np.repeat(sizes.cumsum() - sizes, batches), np.repeat(sizes, batches)
    weights = torch.from_numpy(np.repeat([each.weight / each.batch for each in pools], batches)).float()
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, steps, pct_start=0.1)
    for step in range(steps):
        progress(step)
        batch = torch.from_numpy(first + random.integers(size))
        logits = forward(scaled[batch], entropy[batch])
        odds = _log_odds(logits)
        beyond = (floor[batch] - odds).relu() + (odds - ceiling[batch]).relu()
        errors = nn.functional.smooth_l1_loss(beyond, torch.zeros_like(beyond), reduction="none", beta=0.5)
        errors -= _CLASS_WEIGHT * (classes[batch] * logits[:, _ATTACKS].log_softmax(dim=1)).sum(dim=1)
        optimizer.zero_grad()
        (errors @ weights).backward()
        optimizer.step()
        schedule.step()


def _targets(before: Tensor, label: Tensor, corrected: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The bounds, and the attack classes' probabilities, which are 0 where they do not matter."""
    odds, benign, attack = _log_odds(before), label == NORMAL, label > NORMAL
    floor = torch.where(corrected, odds.clamp(_MARGIN, _SURE), odds.clamp(max=_SURE))
    # An attack that was only just flagged would be lost to any small change.
    floor = torch.where(attack & (odds > 0), floor.clamp(min=_CLEAR), floor)
    ceiling = torch.where(corrected, odds.clamp(-_SURE, -_MARGIN), odds.clamp(min=-_SURE))
    named = nn.functional.one_hot(label.clamp(min=0), len(CATEGORIES))[:, _ATTACKS]
    said = before[:, _ATTACKS].softmax(dim=1) * (odds.sigmoid() * ~benign).unsqueeze(1)
    # A row may always move towards its label, and one that was far from being flagged may move further.
    return (
        floor.masked_fill(benign | (floor < -_SURE), -torch.inf),
        ceiling.masked_fill(attack | (ceiling > _SURE), torch.inf),
        torch.where(corrected.unsqueeze(1), named, said),
    )


def _log_odds(logits: Tensor) -> Tensor:
    return logits[:, _ATTACKS].logsumexp(dim=1) - logits[:, NORMAL]
