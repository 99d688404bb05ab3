"""Rows in, bundle out."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import torch

from redshank_core.errors import InputError
from redshank_core.model import manifest as layout
from redshank_core.model.bundle import Bundle
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.state import decode_state
from trainer.checkpoint import Checkpoint
from trainer.data.rows import Rows
from trainer.data.split import split_rows
from trainer.distillation import distil
from trainer.fitting import CPU, Fitting, Progress, Start, no_progress
from trainer.recipe import Recipe, recipe_for
from trainer.rehearsal import fit_mixture, with_mixture
from trainer.scaling import fit_scaling
from trainer.sealing import seal
from trainer.settings import TrainerSettings

# What a model's weights are tied to, and training from it therefore keeps.
_INHERITED = ("network", "inputs", "shape", "quantile_scaling", "encoding_bins")


def train(
    rows: Rows,
    recipe: Recipe,
    *,
    parent: Bundle | None = None,
    device: torch.device = CPU,
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
    command: str = "",
) -> Bundle:
    """With a `parent`, go on from its weights and preprocessing. `command` is for the model card."""
    split = split_rows(rows, recipe.validation_share, recipe.seed)
    start = None
    if parent:
        recipe, start = inherit(recipe, parent)
    preprocess = parent.preprocess if parent else Preprocessor(fit_scaling(rows, split.training, recipe))
    saved = (
        Checkpoint(checkpoint, run_id(rows, recipe, parent.version if parent else "")) if checkpoint else None
    )
    fitted = Fitting(rows, split, preprocess, recipe, device, start).run(saved, progress)
    student = distil(fitted, rows, split.training, recipe, progress)
    bundle = seal(fitted, student, rows, split, recipe, parent, command)
    return with_mixture(bundle, fit_mixture(rows, split.training), parent)


def run_id(rows: Rows, recipe: Recipe, *more: str) -> str:
    """Another release may train differently by the same recipe, so it starts its runs anew."""
    parts = (
        version("redshank"),
        rows.digest(),
        str(rows.generated),
        recipe.model_dump_json(exclude_none=True),
    )
    return hashlib.sha256("\n".join((*parts, *more)).encode()).hexdigest()


def settings_from(parent: Bundle, settings: TrainerSettings) -> TrainerSettings:
    """With the parent's profile. A stated setting that training from it would drop is refused."""
    adopted = settings.model_copy(update={"profile": parent.manifest.profile})
    kept, _ = inherit(recipe_for(adopted), parent)
    stated = [
        (key, getattr(settings, key), getattr(kept, key))
        for key in sorted(settings.model_fields_set & {"profile", "inputs"})
    ]
    for key in sorted(settings.network.model_fields_set):
        stated.append((f"network.{key}", getattr(settings.network, key), getattr(kept.network, key)))
    for key, wanted, inherited in stated:
        if wanted not in (None, inherited):
            raise InputError(
                f"trainer.{key} differs from that of {parent.version}, which --from keeps; drop either"
            )
    return adopted


def inherit(recipe: Recipe, parent: Bundle) -> tuple[Recipe, Start]:
    try:
        earlier = {"shape": False} | json.loads(parent.files[layout.TRAINING])["recipe"]
        weights = decode_state(parent.files[layout.WEIGHTS])["hybrid"]
        recipe = Recipe(**recipe.model_dump() | {key: earlier[key] for key in _INHERITED})
    except (KeyError, ValueError) as error:
        raise InputError(f"model {parent.version} has no weights and recipe to train from") from error
    return recipe, Start(weights, parent.category_weights > 0)
