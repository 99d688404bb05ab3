"""Everything that decides what training produces: a profile, with the settings laid over it."""

from typing import Any

from redshank_core.features import FEATURE_NAMES
from redshank_core.model.inputs import NAMED_INPUTS
from redshank_core.settings import Section
from trainer.settings import NetworkSettings, Profile, StudentSettings, TrainerSettings

# They identify UNSW-NB15's traffic generator, and an attacker sets them at will.
LAB_TRAITS = ("sttl", "dttl", "ct_state_ttl", "stcpb", "dtcpb")


class Recipe(Section):
    """The defaults are the paper's."""

    profile: Profile
    seed: int
    validation_share: float
    severities: dict[str, float]
    network: NetworkSettings
    student: StudentSettings
    epochs: int = 100
    # Else the last is kept. Sources that are held out whole are too few to tell one late epoch from another.
    keeps_best_epoch: bool = True
    batch_size: int = 512
    learning_rate: float = 1e-3
    consistency_weight: float = 0.5
    # The share of each batch that also goes through the two corrupted views.
    view_share: float = 1.0
    inputs: tuple[str, ...] = FEATURE_NAMES
    # The CNN and the BiLSTM read the flow's shape, and not the `inputs`.
    shape: bool = False
    # Rows are drawn so that sources weigh alike.
    balanced: bool = False
    quantile_scaling: bool = False
    # Pieces of the piecewise-linear encoding; 0 for none.
    encoding_bins: int = 0
    # A class's weight is its severity over its frequency to this power.
    frequency_power: float = 1.0
    divide_weights_out: bool = False
    # The share of rows shown without what a flow log lacks.
    zeek_share: float = 0.0
    varied_windows: bool = False
    # The share of quiet captured rows that are shown in the surroundings of another.
    moved_share: float = 0.0
    weight_decay: float = 0.0
    # In log-odds: how much more evidence than even odds it takes to flag a flow whose content was read, and
    # one among those that carried no data.
    caution: float = 0.0
    caution_without_data: float = 0.0


_PROFILES: dict[str, dict[str, Any]] = {
    "paper": {},
    "field": {
        "epochs": 25,
        "keeps_best_epoch": False,
        "batch_size": 256,
        "learning_rate": 3e-3,
        "view_share": 0.25,
        "inputs": tuple(name for name in NAMED_INPUTS if name not in LAB_TRAITS),
        "shape": True,
        "balanced": True,
        "quantile_scaling": True,
        "encoding_bins": 8,
        "frequency_power": 0.5,
        "divide_weights_out": True,
        "zeek_share": 0.15,
        "varied_windows": True,
        "moved_share": 0.35,
        "weight_decay": 0.05,
        "caution": 1.2,
        "caution_without_data": 2.0,
    },
}
# The same training on data that is free for any use. That has less real harmless traffic, so the model
# needs a higher threshold to flag as little of it.
_PROFILES["open"] = _PROFILES["field"] | {"caution": 2.2, "caution_without_data": 3.4}


def recipe_for(settings: TrainerSettings) -> Recipe:
    chosen = settings.model_dump(exclude={"device", "threads"}, exclude_none=True)
    return Recipe(**_PROFILES[settings.profile] | chosen)
