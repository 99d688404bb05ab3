"""Training one model of a study and keeping its answers, so that it is never trained twice."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from redshank_core.model.entropy import entropy
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.state import State
from trainer.checkpoint import Checkpoint
from trainer.data.rows import Rows
from trainer.data.split import folds, split_rows
from trainer.evaluation.evaluate import scaled_chunks, shuffled
from trainer.fitting import Fitted, Fitting, Progress
from trainer.recipe import Recipe
from trainer.scaling import fit_scaling
from trainer.study.baseline import lightgbm_answers
from trainer.study.plan import FOLDS
from trainer.training import run_id

_ATTENTION_ROWS = 10_000


class Runs:
    """Every run answers for the test rows in the same order and under the same corruption."""

    def __init__(
        self, training: Rows, test: Rows, folder: Path, device: torch.device, progress: Progress
    ) -> None:
        self.training, self.test, self.folder = training, test, folder
        self.device, self.progress = device, progress
        self.order = shuffled(test, 0)
        self.truth = test.category[self.order]
        self._test_digest = test.digest()
        folder.mkdir(parents=True, exist_ok=True)

    def hybrid(self, name: str, recipe: Recipe) -> State:
        def answer(checkpoint: Checkpoint) -> State:
            fitted = self._fit(f"{name}, seed {recipe.seed}", recipe, checkpoint)
            clean = fitted.verdicts(scaled_chunks(self.test, self.order, fitted.preprocess))
            corrupted = fitted.verdicts(
                scaled_chunks(self.test, self.order, fitted.preprocess, corrupted=True)
            )
            return {
                "category": clean.category,
                "attack_probability": clean.attack_probability,
                "corrupted_category": corrupted.category,
                "history": fitted.history,
                "parameters": sum(each.numel() for each in fitted.network.parameters()),
                "attention": self._attention(fitted),
            }

        return self._once(recipe, "hybrid", answer)

    def fold(self, number: int, recipe: Recipe) -> State:
        """Cross-validation within the training rows."""

        def answer(checkpoint: Checkpoint) -> State:
            outside, inside = list(folds(self.training, FOLDS, recipe.seed))[number]
            inside = np.random.default_rng(recipe.seed).permutation(inside)
            fitted = self._fit(f"Fold {number + 1}", recipe, checkpoint, outside)
            verdicts = fitted.verdicts(scaled_chunks(self.training, inside, fitted.preprocess))
            return {"category": verdicts.category, "truth": self.training.category[inside]}

        return self._once(recipe, f"fold {number}", answer)

    def lightgbm(self, recipe: Recipe, weighted: bool) -> State:
        def answer(_: Checkpoint) -> State:
            self.progress("LightGBM", 0, 1)
            return lightgbm_answers(self.training, self.test, self.order, recipe, weighted)

        return self._once(recipe, f"lightgbm {weighted}", answer)

    def _once(self, recipe: Recipe, kind: str, answer: Callable[[Checkpoint], State]) -> State:
        run = run_id(self.training, recipe, self._test_digest, kind)
        finished = Checkpoint(self.folder / f"{run[:16]}.npz", run)
        if (state := finished.load()) is None:
            unfinished = Checkpoint(self.folder / f"{run[:16]}.unfinished.npz", run)
            finished.save(state := answer(unfinished))
            unfinished.path.unlink(missing_ok=True)
        return state

    def _fit(
        self, name: str, recipe: Recipe, checkpoint: Checkpoint, among: np.ndarray | None = None
    ) -> Fitted:
        split = split_rows(self.training, recipe.validation_share, recipe.seed, among)
        preprocess = Preprocessor(fit_scaling(self.training, split.training, recipe))
        fitting = Fitting(self.training, split, preprocess, recipe, self.device)
        return fitting.run(checkpoint, lambda _, done, total: self.progress(name, done, total))

    def _attention(self, fitted: Fitted) -> State | None:
        if not fitted.network.dnn:
            return None
        attention = fitted.network.dnn.attention.cpu()
        scaled = fitted.preprocess(self.test.take(self.order[:_ATTENTION_ROWS]))[:, : len(fitted.histogram)]
        with torch.no_grad():
            alpha = attention(torch.from_numpy(scaled), torch.from_numpy(entropy(fitted.histogram)))
        weights = dict(zip(fitted.preprocess.features, alpha.mean(dim=0).tolist(), strict=True))
        return {"gamma": attention.gamma.item(), "weights": weights}
