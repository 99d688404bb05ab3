"""Training a candidate from the current model. The only part of the retrainer that needs torch."""

from pathlib import Path

from redshank_core.model.bundle import Bundle
from trainer.data.rows import Rows
from trainer.fitting import Progress
from trainer.hardware import prepare_device
from trainer.output import CHECKPOINT
from trainer.recipe import recipe_for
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
        settings = self._settings
        if parent.manifest.profile == settings.profile and not settings.learning_rate:
            settings = settings.model_copy(update={"learning_rate": _ADAPTING_RATE})
        recipe = recipe_for(settings)
        candidate = train(
            rows, recipe, parent=parent, device=self._device, checkpoint=self._checkpoint, progress=progress
        )
        self._checkpoint.unlink()
        return candidate
