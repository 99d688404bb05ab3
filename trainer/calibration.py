"""Making the hybrid's outputs into probabilities, on the validation rows."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from redshank_core.model.verdicts import Verdicts, decide
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.recipe import Recipe

# Counted in rows: how much evidence it takes to move away from no correction.
_PRIOR_ROWS = 20


@dataclass(frozen=True)
class Calibration:
    """probabilities = softmax(logits / temperature + offsets).

    A flow whose content was read has `read_offset` more on Normal.
    """

    temperature: float
    offsets: np.ndarray
    category_weights: np.ndarray
    read_offset: float = 0.0

    def logits(self, raw: Tensor) -> Tensor:
        return raw / self.temperature + torch.tensor(self.offsets).to(raw)

    def probabilities(self, logits: Tensor) -> Tensor:
        return self.logits(logits).softmax(dim=1)

    def verdicts(self, logits: Tensor) -> Verdicts:
        return decide(self.probabilities(logits).numpy(), self.category_weights)


def calibrate(
    logits: Tensor,
    category: np.ndarray,
    weights: np.ndarray,
    known: np.ndarray,
    recipe: Recipe,
    captured: np.ndarray,
    was_read: np.ndarray | None = None,
) -> Calibration:
    """Fit a temperature; where the recipe divides the class `weights` out, also the odds of an attack.

    Those odds are fitted as if benign rows and attacks were equally common, since the training set's own
    mix says nothing about a network. That holds among the `captured` rows and among the others separately,
    or the many benign flows of captures would hide that UNSW-NB15 is mostly attacks.
    Where only some rows' content `was_read`, those get odds of their own.
    A class that is not `known` is never named.
    """
    divided = recipe.divide_weights_out
    log_weights = torch.tensor(np.log(weights) if divided else np.zeros_like(weights))
    cell = 2 * captured + (category != NORMAL)
    balanced = np.bincount(captured)[cell // 2] / np.bincount(cell)[cell]
    row_weights = torch.tensor(balanced if divided else np.ones(len(category)))
    benign = torch.eye(len(CATEGORIES), dtype=torch.float64)[NORMAL] * divided
    target = torch.tensor(category).long()
    read = torch.tensor(was_read & ~was_read.all() if was_read is not None else [False]).unsqueeze(1)
    fitted = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([fitted], max_iter=25, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        adjusted = (logits - log_weights) / fitted[0].exp() + (fitted[1] + fitted[2] * read) * benign
        errors = nn.functional.cross_entropy(adjusted, target, reduction="none")
        total = errors @ row_weights / row_weights.sum() + fitted.square().sum() * _PRIOR_ROWS / 2 / len(
            target
        )
        total.backward()
        return total

    optimizer.step(loss)
    temperature, benign_offset = float(fitted.detach()[0].exp()), float(fitted.detach()[1])
    offsets = (benign_offset * benign - log_weights / temperature).numpy()
    restored = (log_weights / temperature).softmax(dim=0).numpy()
    return Calibration(temperature, offsets, restored * known, float(fitted.detach()[2]))


class Caution:
    """Real attacks are far rarer than even odds, and an unanswered call is much like a probe.

    A table's rows are left at even odds, as its figures are compared with other people's.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def was_read(self, scaled: Tensor) -> Tensor:
        return scaled[:, self._recipe.inputs.index("recognised")] > 0

    def log_odds(self, scaled: Tensor, read_offset: float = 0.0) -> Tensor:
        """For each row, what to add to the logit of Normal."""
        recipe = self._recipe
        has_data = scaled[:, len(recipe.inputs) :].amax(dim=1) > 0
        return self.was_read(scaled) * (
            read_offset + torch.where(has_data, recipe.caution, recipe.caution_without_data)
        )

    def __bool__(self) -> bool:
        return self._recipe.shape and "recognised" in self._recipe.inputs


class Calibrated(nn.Module):
    """The hybrid as it is exported."""

    def __init__(self, network: nn.Module, calibration: Calibration, caution: Caution) -> None:
        super().__init__()
        self.network = network
        self.calibration, self.caution = calibration, caution

    def forward(self, features: Tensor, entropy: Tensor) -> Tensor:
        return self.logits(features, entropy).softmax(dim=1)

    def logits(self, features: Tensor, entropy: Tensor) -> Tensor:
        logits = self.calibration.logits(self.network(features, entropy))
        if self.caution:
            is_normal = torch.arange(len(CATEGORIES), device=logits.device) == NORMAL
            logits = (
                logits
                + self.caution.log_odds(features, self.calibration.read_offset).unsqueeze(1) * is_normal
            )
        return logits


def logits_of(probabilities: np.ndarray) -> Tensor:
    return torch.from_numpy(probabilities).clamp(min=1e-30).log()
