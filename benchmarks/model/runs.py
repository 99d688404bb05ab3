"""Trains the `field` recipe or a variant of it, and keeps the answers so that nothing is trained twice."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from redshank.training.captures import capture_parts
from redshank.training.generated import generated_parts
from redshank.training.label_file import read_label_file
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.state import State
from trainer.checkpoint import Checkpoint
from trainer.data.rows import Part, Rows
from trainer.data.split import split_rows
from trainer.data.tables import read_table
from trainer.fitting import Fitted, Fitting
from trainer.recipe import Recipe, recipe_for
from trainer.scaling import fit_scaling
from trainer.settings import Profile, TrainerSettings
from trainer.training import run_id

CACHE = Path("build/model")
_RECIPES = Path(__file__).parents[2] / "trainer" / "recipes"
VARIANTS: dict[str, dict[str, Any]] = {
    "Full": {},
    "No DNN": {"branches": ("cnn", "lstm")},
    "No CNN": {"branches": ("dnn", "lstm")},
    "No BiLSTM": {"branches": ("dnn", "cnn")},
    "No attention": {"attention": False},
    "No entropy window": {"entropy_weighting": False},
    "No consistency loss": {"consistency_weight": 0.0},
}


def variant(name: str, profile: Profile = "field", **changes: Any) -> Recipe:
    recipe, changes = recipe_for(TrainerSettings(profile=profile)), VARIANTS[name] | changes
    of_network = {key: changes.pop(key) for key in list(changes) if hasattr(recipe.network, key)}
    return recipe.model_copy(update=changes | {"network": recipe.network.model_copy(update=of_network)})


def training_parts(bundle: str, data: Path, lab: Path) -> list[Part]:
    """What the shipped bundle of that name is trained on."""
    parts = list(unsw_sample(data)) if bundle == "field" else []
    names = ("open", "restricted") if bundle == "field" else ("open",)
    for labels in (*(_RECIPES / f"{name}.toml" for name in names), lab / "labels.toml"):
        for entry in read_label_file(labels).capture:
            parts += (
                part for path in entry.paths(labels.parent) for part in capture_parts(path, entry, _drop)
            )
    return [*parts, *generated_parts()]


def unsw_sample(data: Path) -> Sequence[Part]:
    return list(read_table(data / "unsw" / "training-sample.csv.gz", _drop))


def fit(rows: Rows, recipe: Recipe) -> Fitted:
    split = split_rows(rows, recipe.validation_share, recipe.seed)
    return Fitting(rows, split, Preprocessor(fit_scaling(rows, split.training, recipe)), recipe).run()


def once(rows: Rows, recipe: Recipe, question: str, answer: Callable[[], State]) -> State:
    run = run_id(rows, recipe, question)
    CACHE.mkdir(parents=True, exist_ok=True)
    kept = Checkpoint(CACHE / f"{run[:16]}.npz", run)
    if (state := kept.load()) is None:
        kept.save(state := answer())
    return state


def _drop(note: str) -> None:
    """`redshank train` shows these notes on the same files."""
