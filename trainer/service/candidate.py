"""Training a candidate from the current model. With `adaptation`, the only part that needs torch."""

import dataclasses
import json
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn

from redshank_core.errors import InputError
from redshank_core.model import manifest as layout
from redshank_core.model.bundle import Bundle
from redshank_core.model.entropy import EntropyWindow
from redshank_core.vocabulary import NORMAL
from trainer.augmentation import varied_entropy
from trainer.calibration import Calibration, logits_of
from trainer.data.rows import Rows, collect
from trainer.data.split import Split
from trainer.distillation import distil
from trainer.fitting import Fitted, Fitting, Progress
from trainer.hardware import prepare_device
from trainer.recipe import Recipe, recipe_for
from trainer.rehearsal import read_mixture, with_mixture
from trainer.sealing import seal
from trainer.service.adaptation import STEPS_PER_EPOCH, adapt, make_pools
from trainer.service.datasets import Datasets
from trainer.settings import TrainerSettings
from trainer.training import inherit

_LEARNING_RATE = 1e-3
# The student's steps cost a tenth as much.
_STUDENT_STEPS = 3
_PROBES = 512


class _Adapted(Fitted):
    """Its last epoch is kept: the gate, not a validation score, says whether that is good enough."""

    epochs = 1

    @property
    def best_epoch(self) -> int:
        return self.epochs


def train_candidate(
    settings: TrainerSettings, epochs: int, datasets: Datasets, parent: Bundle, progress: Progress
) -> Bundle:
    """It keeps the parent's network, preprocessing, calibration and cascade."""
    prepare_device(settings.model_copy(update={"device": "cpu"}))
    rate, random = settings.learning_rate or _LEARNING_RATE, np.random.default_rng(settings.seed)
    recipe, start = inherit(recipe_for(settings), parent)
    record = json.loads(parent.files[layout.TRAINING])
    inherited = {key: value for key, value in record["recipe"].items() if key in Recipe.model_fields}
    recipe = Recipe(**inherited | {"epochs": epochs, "learning_rate": rate, "seed": settings.seed})
    rows, split = _rows(datasets, random)
    started = Fitting(rows, split, parent.preprocess, recipe, start=start).fitted
    network = started.network
    pools = make_pools(datasets, parent.preprocess, parent.preprocess.features, random)
    fitted = _Adapted(**vars(started))
    fitted.histogram = parent.training_histogram
    probes, fitted.epochs = parent.preprocess(datasets.examination.values[:_PROBES]), epochs
    _calibrate_as(parent, fitted, record, probes)
    entropies, steps = _entropies(parent, datasets, probes, random), epochs * STEPS_PER_EPOCH
    adapt(
        network,
        fitted.calibrated.logits,
        *(pools, entropies, steps, rate, random),
        lambda step: progress("Training", step, steps),
    )
    if layers := _student(parent):
        adapt(
            layers,
            lambda scaled, _: layers(scaled),
            *(pools, entropies, _STUDENT_STEPS * steps, rate, random),
            lambda step: progress("Student", step, _STUDENT_STEPS * steps),
        )
    student = (
        layers.append(nn.Softmax(dim=1)) if layers else distil(fitted, rows, split.training, recipe, progress)
    )
    sealed = seal(fitted, student, rows, split, recipe, parent, "")
    if layers:
        sealed = Bundle.seal(
            sealed.manifest.model_copy(update={"cascade": parent.manifest.cascade}), sealed.files
        )
    return with_mixture(sealed, read_mixture(None), parent) if len(read_mixture(parent)) else sealed


def _rows(datasets: Datasets, random: np.random.Generator) -> tuple[Rows, Split]:
    """For the card and the reference. The benign rows are the site's, so drift is measured from those."""
    rehearsal, examination = datasets.rehearsal, datasets.examination
    own = [*datasets.corrections, *datasets.confirmations]
    kept = (rehearsal.category != NORMAL) | all((each.category != NORMAL).all() for each in own)
    rehearsal = dataclasses.replace(
        rehearsal, values=rehearsal.values[kept], category=rehearsal.category[kept]
    )
    rows = collect([*own, rehearsal, examination])
    rows.sources.extend(datasets.sources)
    training, validation = np.split(np.arange(len(rows)), [len(rows) - len(examination.category)])
    return rows, Split(random.permutation(training), validation)


@torch.no_grad()
def _calibrate_as(parent: Bundle, fitted: Fitted, record: dict[str, Any], probes: np.ndarray) -> None:
    """A bundle does not record its classes' offsets. They are what its graph adds to the network's logits."""
    entropy = np.tile(parent.training_entropy, (len(probes), 1))
    said, inputs = (
        parent.hybrid(features=probes, entropy=entropy),
        [*map(torch.from_numpy, (probes, entropy))],
    )
    fitted.calibration = Calibration(
        record["temperature"],
        np.zeros(said.shape[1]),
        parent.category_weights,
        record.get("read_offset", 0.0),
    )
    gaps = logits_of(said) - fitted.calibrated.eval().logits(*inputs)
    # A probability that has underflowed tells nothing. A class with no other is never named.
    gaps = gaps.masked_fill(torch.from_numpy(said < 1e-25), torch.nan)
    offsets = (gaps - gaps[:, [NORMAL]]).nanmedian(dim=0).values.nan_to_num(-30).double().numpy()
    fitted.calibration = dataclasses.replace(fitted.calibration, offsets=offsets)
    if not np.allclose(fitted.calibrated(*inputs).numpy(), said, atol=0.01):
        raise InputError(f"model {parent.version}: its {layout.WEIGHTS} is not the network that it runs")


def _entropies(
    parent: Bundle, datasets: Datasets, probes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Windows as they are at the start, on this site, and in an attack."""
    window = EntropyWindow(parent.training_histogram)
    of_site = window.advance(parent.preprocess(datasets.confirmations[0].values))[0]
    features, bins = parent.training_histogram.shape
    flooded = [varied_entropy(probes[:, :features], bins, random)[:4] for _ in range(8)]
    return np.concatenate([random.choice(of_site, 56), [parent.training_entropy] * 8, *flooded])


def _student(parent: Bundle) -> nn.Sequential | None:
    """The parent's, without its softmax. One of 8-bit weights cannot be trained on, and is distilled anew."""
    graph = onnx.load_from_string(parent.files[layout.STUDENT]).graph
    if {node.op_type for node in graph.node} != {"Gemm", "Relu", "Softmax"}:
        return None
    stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    layers = nn.Sequential()
    for node in (each for each in graph.node if each.op_type == "Gemm"):
        weight, bias = (stored[name] for name in node.input[1:])
        layers.extend([layer := nn.Linear(weight.shape[1], weight.shape[0]), nn.ReLU()])
        layer.load_state_dict({"weight": weight, "bias": bias})
    return nn.Sequential(*list(layers)[:-1])
