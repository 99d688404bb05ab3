"""The hybrid's training loop."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from redshank_core.errors import InputError
from redshank_core.model.entropy import EntropyWindow, histogram
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.model.verdicts import Verdicts, decide
from redshank_core.vocabulary import NORMAL
from trainer.augmentation import as_from_logs, batch_entropy, in_other_surroundings, varied_entropy
from trainer.balance import draw_shares, epoch_draws
from trainer.calibration import Calibrated, Calibration, Caution, calibrate
from trainer.checkpoint import Checkpoint, Weights, moments_of, set_moments, set_weights, weights_of
from trainer.data.rows import Rows, class_counts, natural_counts
from trainer.data.split import Split
from trainer.evaluation.metrics import confusion_matrix, headline
from trainer.network.content import ContentHybrid
from trainer.network.hybrid import Hybrid
from trainer.network.loss import class_weights, training_loss
from trainer.recipe import Recipe

# Told the stage, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]
CPU = torch.device("cpu")
_SCORING_ROWS = 512


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def network_for(recipe: Recipe) -> Hybrid | ContentHybrid:
    kind = ContentHybrid if recipe.shape else Hybrid
    return kind(len(recipe.inputs), recipe.encoding_bins, recipe.network)


@dataclass(frozen=True)
class Start:
    """An earlier model to go on from: its weights, and which classes it has seen."""

    weights: Weights
    known: np.ndarray


@dataclass
class Fitted:
    """The hybrid of the epoch that is kept. `history` has an entry for every epoch."""

    network: Hybrid | ContentHybrid
    preprocess: Preprocessor
    histogram: np.ndarray
    caution: Caution
    keeps_best_epoch: bool
    calibration: Calibration = field(init=False)
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        scores = [epoch["binary_accuracy"] + epoch["macro_f1"] for epoch in self.history]
        # Of equal epochs the later has trained more.
        return len(scores) - int(np.argmax(scores[::-1])) * self.keeps_best_epoch

    @property
    def calibrated(self) -> Calibrated:
        return Calibrated(self.network, self.calibration, self.caution)

    def logits(self, chunks: Iterable[np.ndarray]) -> Tensor:
        return self._run(self.network, chunks)

    def verdicts(self, chunks: Iterable[np.ndarray]) -> Verdicts:
        return decide(self._run(self.calibrated, chunks).numpy(), self.calibration.category_weights)

    def _run(self, module: nn.Module, chunks: Iterable[np.ndarray]) -> Tensor:
        """On scaled rows, seen through an entropy window as in the detector."""
        window = EntropyWindow(self.histogram)
        device = next(self.network.parameters()).device
        self.network.eval()
        parts = []
        with torch.no_grad():
            for scaled in chunks:
                entropies, block = window.advance(scaled)
                inputs = (
                    torch.from_numpy(a).to(device).split(_SCORING_ROWS) for a in (scaled, entropies[block])
                )
                parts += [module(*batch).cpu() for batch in zip(*inputs, strict=True)]
        return torch.cat(parts)


class Fitting:
    """One run. Each epoch is seeded by its number, so a resumed run draws what a whole one would."""

    def __init__(
        self,
        rows: Rows,
        split: Split,
        preprocess: Preprocessor,
        recipe: Recipe,
        device: torch.device = CPU,
        start: Start | None = None,
    ) -> None:
        self.rows, self.split, self.recipe, self.device = rows, split, recipe, device
        torch.manual_seed(recipe.seed)
        features = len(preprocess.features)
        network = network_for(recipe)
        counts = class_counts(rows.category[split.training])
        self.weights = class_weights(natural_counts(rows, split.training), recipe)
        self.known = counts > 0
        if start:
            set_weights(network, start.weights)
            self.known |= start.known
        bins = recipe.network.entropy_bins
        seen = np.sum(
            [histogram(preprocess(part)[:, :features], bins) for part in rows.chunks(split.training)], axis=0
        )
        self.fitted = Fitted(network.to(device), preprocess, seen, Caution(recipe), recipe.keeps_best_epoch)
        self.optimizer = torch.optim.AdamW(
            network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        self.shares = draw_shares(rows, split.training) if recipe.balanced else None
        self.draws = epoch_draws(rows, split.training) if recipe.balanced else len(split.training)
        self.steps = math.ceil(self.draws / recipe.batch_size)

    def run(self, checkpoint: Checkpoint | None = None, progress: Progress = no_progress) -> Fitted:
        fitted, best = self.fitted, {}
        if checkpoint and (saved := checkpoint.load()):
            set_weights(fitted.network, saved["weights"])
            set_moments(self.optimizer, saved["moments"])
            fitted.history, best = saved["history"], saved["best"]
            self._validate()
        for epoch in range(len(fitted.history), self.recipe.epochs):
            loss = self._train_epoch(epoch, progress)
            fitted.history.append({"training_loss": loss, **self._validate()})
            if fitted.best_epoch == epoch + 1:
                best = weights_of(fitted.network)
            if checkpoint:
                state = {"weights": weights_of(fitted.network), "moments": moments_of(self.optimizer)}
                checkpoint.save(state | {"history": fitted.history, "best": best})
        set_weights(fitted.network, best)
        self._validate()
        return fitted

    def _train_epoch(self, epoch: int, progress: Progress) -> float:
        recipe, network = self.recipe, self.fitted.network.train()
        random = np.random.default_rng([recipe.seed, epoch])
        torch.manual_seed(random.integers(2**63))
        weights = torch.tensor(self.weights, dtype=torch.float32, device=self.device)
        total_steps = self.steps * recipe.epochs
        total = torch.zeros((), device=self.device)
        batches = np.array_split(self._draw(random), self.steps)
        for step, batch in enumerate(batches, start=epoch * self.steps):
            progress(f"Epoch {epoch + 1} of {recipe.epochs}", step, total_steps)
            scaled, entropy = self._augmented(batch, random)
            loss = training_loss(network, scaled, entropy, self.rows.category[batch], weights, recipe, random)
            self.optimizer.param_groups[0]["lr"] = (
                recipe.learning_rate * (1 + math.cos(math.pi * step / total_steps)) / 2
            )
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            total += loss.detach()
        if not total.isfinite():
            raise InputError(f"training diverged in epoch {epoch + 1}; lower trainer.learning_rate")
        return float(total) / self.steps

    def _augmented(self, batch: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The scaled rows, and the entropy that each is seen under."""
        recipe, names = self.recipe, self.fitted.preprocess.features
        scaled, quiet = self.fitted.preprocess(self.rows.take(batch)), self.rows.quiet(batch)
        if recipe.moved_share:
            scaled = in_other_surroundings(scaled, names, quiet, recipe.moved_share, random)
        # In a log, a quiet attack looks like any other flow, and would teach the model to flag those.
        telling = ~quiet | (self.rows.category[batch] == NORMAL) | ~scaled[:, len(names) :].any(axis=1)
        scaled[telling] = as_from_logs(scaled[telling], names, recipe.zeek_share, random)
        features, bins = scaled[:, : len(names)], recipe.network.entropy_bins
        if recipe.varied_windows:
            return scaled, varied_entropy(features, bins, random)
        return scaled, batch_entropy(features, bins)

    def _draw(self, random: np.random.Generator) -> np.ndarray:
        """Evenly spaced over the shares, so that each row comes as nearly as often as it should."""
        if self.shares is None:
            return random.permutation(self.split.training)
        places = (np.arange(self.draws) + random.random()) / self.draws
        drawn = np.searchsorted(np.cumsum(self.shares)[:-1], places)
        return random.permutation(self.split.training[drawn])

    def _validate(self) -> dict[str, float]:
        """Calibrate the network as it now is, and measure it."""
        fitted, category = self.fitted, self.rows.category[self.split.validation]
        scaled = [fitted.preprocess(each) for each in self.rows.chunks(self.split.validation)]
        logits, was_read = fitted.logits(scaled), None
        if fitted.caution:
            was_read = np.concatenate([fitted.caution.was_read(torch.from_numpy(each)) for each in scaled])
        captured = self.rows.captured(self.split.validation)
        fitted.calibration = calibrate(
            logits, category, self.weights, self.known, self.recipe, captured, was_read
        )
        figures = headline(confusion_matrix(category, fitted.calibration.verdicts(logits).category))
        weights = torch.tensor(self.weights, dtype=torch.float32)
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(category).long(), weights)
        return {
            "validation_loss": float(loss),
            "binary_accuracy": figures["binary"]["accuracy"],
            "macro_f1": figures["multiclass"]["macro_f1"],
        }
