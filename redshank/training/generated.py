"""Labelled rows from Redshank's own made-up traffic, which anyone may train on."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from redshank.pipeline import read_features
from redshank.synthetic.packets import pcap
from redshank.synthetic.training.episodes import episode
from redshank.training.captures import sample_classes
from redshank_core.features import FeatureBatch
from redshank_core.model.inputs import model_inputs
from redshank_core.vocabulary import CATEGORIES
from trainer.data.rows import Part, Source

EPISODES = 312
_ROWS_PER_ATTACK, _ROWS_PER_ORDINARY_SCENE = 30, 15
_SOURCE = Source(name="Generated traffic", credit="Redshank", terms="Apache-2.0", labels="model-labelled")


def generated_parts(numbers: Iterable[int] = range(EPISODES)) -> Iterator[Part]:
    """A few rows from each of many scenes: their variety teaches more than their length."""
    with tempfile.TemporaryDirectory(prefix="redshank-") as folder:
        path = Path(folder, "episode.pcap")
        for number in numbers:
            played = episode(number)
            path.write_bytes(pcap(played.packets))
            batch = FeatureBatch.join(list(read_features([str(path)])))
            inputs = model_inputs(batch.values, batch.flows)
            for vlan, name in played.categories.items():
                values = inputs[batch.flows["vlan"] == vlan]
                limit = _ROWS_PER_ORDINARY_SCENE if name == "Normal" else _ROWS_PER_ATTACK
                labelled = values, np.full(len(values), CATEGORIES.index(name))
                yield Part(*sample_classes([labelled], limit), _SOURCE, f"episode {number}", generated=True)
