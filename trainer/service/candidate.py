"""Training a candidate from the current model. The only part of the retrainer that needs torch."""

import json
from pathlib import Path

from redshank_core.model.bundle import Bundle
from redshank_core.model.manifest import TRAINING
from trainer.data.rows import Rows
from trainer.fitting import Progress
from trainer.hardware import prepare_device
from trainer.output import CHECKPOINT
from trainer.recipe import Recipe, recipe_for
from trainer.settings import TrainerSettings
from trainer.training import train

# Small steps keep what the parent learnt from data that is not here.
_ADAPTING_RATE = 5e-4


class Candidates:
    def __init__(self, settings: TrainerSettings, epochs: int, folder: Path) -> None:
        self._settings = settings.model_copy(update={"epochs": epochs})
        self._device = prepare_device(settings)
        self._checkpoint = folder / CHECKPOINT

    def train(self, rows: Rows, parent: Bundle, progress: Progress) -> Bundle:
        # A version is named after its profile, which says what it reads. That stays the parent's.
        recipe = recipe_for(self._settings).model_copy(update={"profile": parent.manifest.profile})
        if not self._settings.learning_rate and _has_same_loss(parent, recipe):
            recipe = recipe.model_copy(update={"learning_rate": _ADAPTING_RATE})
        candidate = train(
            rows, recipe, parent=parent, device=self._device, checkpoint=self._checkpoint, progress=progress
        )
        self._checkpoint.unlink()
        return candidate


def _has_same_loss(parent: Bundle, recipe: Recipe) -> bool:
    """`paper` weighs the classes otherwise, and small steps would not take it far enough from that."""
    earlier = json.loads(parent.files.get(TRAINING, b"{}")).get("recipe", {})
    return earlier.get("frequency_power") == recipe.frequency_power
