"""Everything that decides what training produces: a profile, with the settings laid over it."""

from typing import Any

from redshank_core.features import FEATURE_NAMES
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
    # The share of the epochs that pass before one may be kept. Validation macro-F1 is noisy, and an
    # early epoch that wins by luck has not yet learnt to bear corruption.
    settling_share: float = 0.0
    batch_size: int = 512
    learning_rate: float = 1e-3
    consistency_weight: float = 0.5
    # Within the consistency loss, the pull of both views towards the clean row's prediction.
    anchor_weight: float = 0.0
    # Likewise, their pull towards its calibrated probability of an attack.
    verdict_weight: float = 0.0
    # How many times likelier a data set's row is than a captured one to go through the views. Captured
    # floods and chatter are many and easy, so views of them teach little.
    data_set_emphasis: float = 1.0
    # The share of steps that train the DNN branch alone, at a seventh of the cost.
    dnn_alone_share: float = 0.0
    # The share of each batch that also goes through the two corrupted views.
    view_share: float = 1.0
    inputs: tuple[str, ...] = FEATURE_NAMES
    quantile_scaling: bool = False
    # Pieces of the piecewise-linear encoding; 0 for none.
    encoding_bins: int = 0
    # A class's weight is its severity over its frequency to this power.
    frequency_power: float = 1.0
    divide_weights_out: bool = False
    # The share of rows shown without the features that a Zeek log lacks.
    zeek_share: float = 0.0
    varied_windows: bool = False


_PROFILES: dict[str, dict[str, Any]] = {
    "paper": {},
    "field": {
        "epochs": 80,
        "settling_share": 0.9,
        "batch_size": 256,
        "learning_rate": 3e-3,
        "anchor_weight": 2.0,
        "verdict_weight": 8.0,
        "data_set_emphasis": 4.0,
        "dnn_alone_share": 0.75,
        "view_share": 0.5,
        "inputs": tuple(name for name in FEATURE_NAMES if name not in LAB_TRAITS),
        "quantile_scaling": True,
        "encoding_bins": 16,
        "frequency_power": 0.5,
        "divide_weights_out": True,
        "zeek_share": 0.15,
        "varied_windows": True,
    },
}


def recipe_for(settings: TrainerSettings) -> Recipe:
    chosen = settings.model_dump(exclude={"device", "threads"}, exclude_none=True)
    return Recipe(**_PROFILES[settings.profile] | chosen)
