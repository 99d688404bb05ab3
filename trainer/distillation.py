"""Teaching the student, and choosing how sure it must be to settle a row alone."""

import numpy as np
import torch
from torch import nn

from redshank_core.model.manifest import Cascade
from redshank_core.model.verdicts import Verdicts, certainty
from redshank_core.vocabulary import NORMAL
from trainer.augmentation import STRONG_VIEW, as_from_logs, corrupt
from trainer.data.rows import Rows
from trainer.fitting import Fitted, Progress
from trainer.network.student import Student
from trainer.recipe import Recipe

_TRANSFER_ROWS = 60_000
_BATCH_ROWS = 512
_LEARNING_RATE = 1e-2
# The share of validation rows on which the student may overrule the hybrid.
_VERDICT_BUDGET, _CATEGORY_BUDGET = 0.002, 0.005
# However well it did on the validation rows, which are few and much like the training rows.
_LEAST_VERDICT_CERTAINTY, _LEAST_CATEGORY_CERTAINTY = 0.8, 0.6


def distil(fitted: Fitted, rows: Rows, training: np.ndarray, recipe: Recipe, progress: Progress) -> nn.Module:
    """Returns a module that gives probabilities. It is so small that a GPU would not help."""
    random = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    steps = recipe.student.steps_per_epoch * recipe.epochs
    progress("Student", 0, steps)
    scaled = _transfer_set(fitted.preprocess(rows.take(training[:_TRANSFER_ROWS])), recipe, random)
    features, taught = torch.from_numpy(scaled), torch.from_numpy(fitted.verdicts([scaled]).probabilities)
    student = Student(scaled.shape[1], recipe.student.widths)
    optimizer = torch.optim.Adam(student.parameters(), _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps):
        batch = torch.randint(len(features), (_BATCH_ROWS,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(student(features[batch]), taught[batch]).backward()
        optimizer.step()
        schedule.step()
        progress("Student", step + 1, steps)
    return nn.Sequential(student.folded(), nn.Softmax(dim=1)).eval()


def choose_cascade(student: Verdicts, hybrid: Verdicts, category_weights: np.ndarray) -> Cascade:
    """The lowest certainties at which the student's settled rows stay within the budgets."""
    of_verdict, of_category = certainty(student, category_weights)
    other_verdict = (student.category == NORMAL) != (hybrid.category == NORMAL)
    verdict = _bar(of_verdict[other_verdict], _VERDICT_BUDGET * len(student), _LEAST_VERDICT_CERTAINTY)
    other_category = (student.category != hybrid.category) & ~other_verdict & (of_verdict > verdict)
    category = _bar(of_category[other_category], _CATEGORY_BUDGET * len(student), _LEAST_CATEGORY_CERTAINTY)
    return Cascade(verdict_certainty=verdict, category_certainty=category)


def _bar(certainty_of_errors: np.ndarray, allowed: float, least: float) -> float:
    return min(float(np.sort(certainty_of_errors)[::-1][int(allowed) :].max(initial=least)), 1.0)


def _transfer_set(scaled: np.ndarray, recipe: Recipe, random: np.random.Generator) -> np.ndarray:
    """The training rows, and altered ones that show the student what the hybrid does on strange traffic."""
    crossed = np.where(random.random(scaled.shape) < 0.15, random.permutation(scaled), scaled)
    corrupted = corrupt(scaled[: len(scaled) // 2], len(recipe.inputs), STRONG_VIEW, random)
    both = as_from_logs(np.concatenate([scaled, crossed]), recipe.inputs, recipe.zeek_share, random)
    return random.permutation(np.concatenate([both, corrupted]))
