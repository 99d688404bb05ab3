"""Which models a study trains."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from trainer.recipe import Recipe, recipe_for
from trainer.settings import TrainerSettings

FULL, NO_CONSISTENCY, NO_SEVERITY = "Full", "No consistency loss", "No severity"
LONE_BRANCHES = ("CNN alone", "DNN alone", "BiLSTM alone")
FOLDS = 5
# Each severity's distance from 1 is multiplied by these. The ablation has 0 and 1.
SEVERITY_SCALES = (0.5, 2.0, 4.0)

_NETWORK_CHANGES: dict[str, dict[str, Any]] = {
    "No entropy weighting": {"entropy_weighting": False},
    "No branch dropout": {"branch_dropout": 0.0},
    "No BiLSTM": {"branches": ("dnn", "cnn")},
    "No CNN": {"branches": ("dnn", "lstm")},
    "No DNN": {"branches": ("cnn", "lstm")},
    "CNN alone": {"branches": ("cnn",)},
    "DNN alone": {"branches": ("dnn",)},
    "BiLSTM alone": {"branches": ("lstm",)},
}


class Preset(StrEnum):
    FULL = "full"
    SHORT = "short"
    QUICK = "quick"


@dataclass(frozen=True)
class Effort:
    """`schedule` is laid over the studied recipe; a row limit takes a seeded sample."""

    seeds: int = 3
    schedule: dict[str, Any] = field(default_factory=dict)
    field_schedule: dict[str, Any] = field(default_factory=dict)
    training_rows: int | None = None
    test_rows: int | None = None


# Smaller batches and larger steps get further in few epochs.
_SHORT = {"epochs": 10, "batch_size": 128, "learning_rate": 3e-3, "view_share": 0.25}
_QUICK = _SHORT | {"epochs": 2, "learning_rate": 1e-2}
EFFORTS = {
    Preset.FULL: Effort(),
    Preset.SHORT: Effort(schedule=_SHORT),
    Preset.QUICK: Effort(1, _QUICK, _QUICK, training_rows=1500, test_rows=2000),
}


@dataclass(frozen=True)
class Plan:
    """A list of recipes has one for each seed."""

    preset: Preset
    ablation: dict[str, list[Recipe]]
    severities: dict[float, Recipe]
    field: dict[str, list[Recipe]]

    @property
    def recipe(self) -> Recipe:
        return self.ablation[FULL][0]

    def distinct_recipes(self) -> list[Recipe]:
        groups = (*self.ablation.values(), self.severities.values(), *self.field.values())
        return list({recipe.model_dump_json(): recipe for group in groups for recipe in group}.values())


def make_plan(settings: TrainerSettings, preset: Preset, seeds: int | None = None) -> Plan:
    effort = EFFORTS[preset]

    def scheduled(profile: str, schedule: dict[str, Any]) -> Recipe:
        unset = {key: value for key, value in schedule.items() if getattr(settings, key, None) is None}
        return recipe_for(settings.model_copy(update={"profile": profile})).model_copy(update=unset)

    def seeded(recipe: Recipe) -> list[Recipe]:
        return [recipe.model_copy(update={"seed": recipe.seed + n}) for n in range(seeds or effort.seeds)]

    full = scheduled(settings.profile, effort.schedule)
    variants = {FULL: full, NO_CONSISTENCY: _inconsistent(full), NO_SEVERITY: _with_severity(full, 0)}
    for name, change in _NETWORK_CHANGES.items():
        variants[name] = full.model_copy(update={"network": full.network.model_copy(update=change)})
    for_field = scheduled("field", effort.field_schedule)
    return Plan(
        preset,
        ablation={name: seeded(recipe) for name, recipe in variants.items()},
        severities={scale: _with_severity(full, scale) for scale in SEVERITY_SCALES},
        field={
            FULL: seeded(for_field),
            NO_CONSISTENCY: seeded(_inconsistent(for_field)),
        },
    )


def _inconsistent(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"consistency_weight": 0.0})


def _with_severity(recipe: Recipe, scale: float) -> Recipe:
    severities = {name: max(1 + scale * (value - 1), 0.01) for name, value in recipe.severities.items()}
    return recipe.model_copy(update={"severities": severities})
