"""The `[trainer]` settings."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from redshank_core.settings import Section
from redshank_core.vocabulary import CATEGORIES

Branch = Literal["dnn", "cnn", "lstm"]
Profile = Literal["field", "open", "paper"]

# UNSW-NB15's files are sorted into runs of one class, so `id` is as good as a label.
LABEL_LIKE = ("id", "label", "attack_cat", "category", "class", "attack_probability")
PAPER_SEVERITIES = dict.fromkeys(CATEGORIES, 1.0) | {
    "Worms": 1.5,
    "Shellcode": 1.5,
    "Backdoor": 1.2,
    "DoS": 1.2,
}


class NetworkSettings(Section):
    branches: tuple[Branch, ...] = Field(
        ("dnn", "cnn", "lstm"), min_length=1, description="The branches in use."
    )
    dnn_width: int = Field(96, ge=1, le=512, description="Units in each of the DNN's three layers.")
    cnn_channels: int = Field(
        16, ge=1, le=128, description="Channels of the first convolution; the second has twice as many."
    )
    cnn_kernel: int = Field(3, ge=1, le=15, description="The convolutions' kernel size.")
    lstm_width: int = Field(
        8, ge=1, le=128, description="LSTM units in each direction. This sets the hybrid's cost."
    )
    head_width: int = Field(96, ge=1, le=512, description="Units in the head's hidden layer.")
    head_dropout: float = Field(0.3, ge=0, lt=1, description="Dropout in the head.")
    branch_dropout: float = Field(0.15, ge=0, le=0.9, description="The chance that a step zeroes a branch.")
    attention: bool = Field(True, description="Whether the DNN weighs its inputs by attention.")
    entropy_weighting: bool = Field(True, description="Whether entropy scales the DNN's attention.")
    entropy_bins: int = Field(16, ge=2, le=256, description="Bins in each feature's histogram.")


class StudentSettings(Section):
    widths: tuple[Annotated[int, Field(ge=1, le=512)], ...] = Field(
        (64, 48), min_length=1, description="Units in each hidden layer."
    )
    steps_per_epoch: int = Field(
        200, ge=1, description="Distillation steps for each epoch that the hybrid trained."
    )
    int8: bool = Field(False, description="Store the student with 8-bit weights and activations.")


class TrainerSettings(Section):
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of every random choice in training.")
    profile: Profile = Field(
        "field",
        description="`paper` as published, `field` for real networks, or that with a higher threshold.",
    )
    epochs: int | None = Field(
        None, ge=1, description="Passes over the training rows. Default: the profile's."
    )
    batch_size: int | None = Field(None, ge=2, description="Rows in a step. Default: the profile's.")
    learning_rate: float | None = Field(
        None, gt=0, le=1, description="Adam's first step size. Default: the profile's."
    )
    consistency_weight: float | None = Field(
        None, ge=0, le=1000, description="The weight of the two-view loss. Default: the profile's."
    )
    validation_share: float = Field(
        0.15, gt=0, le=0.5, description="The share of rows held out for every choice."
    )
    severities: dict[str, Annotated[float, Field(gt=0, le=1000)]] = Field(
        PAPER_SEVERITIES, description="A factor on each class's weight. Classes left out keep theirs."
    )
    inputs: tuple[str, ...] | None = Field(
        None, min_length=1, description="The features that the model reads. Default: the profile's."
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="`auto` takes a GPU where there is one."
    )
    threads: int = Field(1, ge=1, description="CPU threads. A run repeats exactly only with the same number.")
    network: NetworkSettings = NetworkSettings()
    student: StudentSettings = StudentSettings()

    @field_validator("severities")
    @classmethod
    def _complete(cls, given: dict[str, float]) -> dict[str, float]:
        spelled = {name.lower(): name for name in CATEGORIES}
        for name in given:
            if name.lower() not in spelled:
                raise ValueError(f"unknown class {name!r}; the classes are {', '.join(CATEGORIES)}")
        return PAPER_SEVERITIES | {spelled[name.lower()]: value for name, value in given.items()}

    @field_validator("inputs")
    @classmethod
    def _only_features(cls, given: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if given is None:
            return None
        # Imported late: it brings Numba, and every command reads these settings.
        from redshank_core.model.inputs import NAMED_INPUTS

        names = [name.strip().lower() for name in given]
        for name in names:
            if name in LABEL_LIKE:
                raise ValueError(f"{name} gives the label away, so it cannot be an input")
            if name not in NAMED_INPUTS:
                raise ValueError(f"{name!r} is none of the 42 features, nor another of the model's inputs")
        return tuple(name for name in NAMED_INPUTS if name in names)
