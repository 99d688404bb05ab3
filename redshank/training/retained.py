"""Writes the shipped attacks that keep a new model from losing what the current one finds.

Usage: python -m redshank.training.retained LABELS.toml
The label file is that of the lab's recordings. Each of its names becomes a kind of attack.
"""

import gzip
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from detector.settings import DetectorSettings
from redshank.synthetic.training.hostile import HOSTILE
from redshank.training.captures import capture_parts
from redshank.training.generated import generated_parts
from redshank.training.label_file import read_label_file
from redshank_core.model.bundle import load_bundle
from redshank_core.model.inputs import NAMED_INPUTS
from redshank_core.rollout.retained import SHIPPED_ATTACKS, flagged
from redshank_core.state import encode_state
from redshank_core.vocabulary import NORMAL
from trainer.data.rows import Part

# Far from the episodes that models are trained on.
_FIRST_EPISODE = 100_000
_EPISODES_PER_KIND, _ROWS_PER_KIND = 16, 64
# A kind of attack, and the rows of one capture of it.
Scene = tuple[str, list[Part]]


def _generated() -> Iterator[Scene]:
    made: dict[str, int] = defaultdict(int)
    for number in range(_FIRST_EPISODE, _FIRST_EPISODE + _EPISODES_PER_KIND * len(HOSTILE)):
        name = HOSTILE[number % len(HOSTILE)][0].__name__
        made[name] += 1
        if made[name] <= _EPISODES_PER_KIND:
            yield name, list(generated_parts([number]))


def _recorded(path: Path) -> Iterator[Scene]:
    for entry in read_label_file(path).capture:
        if max([entry.label, *(each.label for each in entry.rule)]) > NORMAL:
            for capture in entry.paths(path.parent):
                yield entry.name.removeprefix("Lab: "), list(capture_parts(capture, entry, print))


def _by_kind(scenes: Iterator[Scene]) -> dict[str, np.ndarray]:
    """A kind's captures take turns in giving a row. Only what the default model finds can be lost."""
    found: dict[str, list[np.ndarray]] = defaultdict(list)
    random, kept, default = np.random.default_rng(0), {}, load_bundle(DetectorSettings().model)
    for name, parts in scenes:
        rows = np.concatenate([part.values[part.category != NORMAL] for part in parts])
        rows = rows[flagged(default, rows)]
        found[name.replace("_", " ")].append(random.permutation(rows)[:_ROWS_PER_KIND])
    for name, captures in found.items():
        turns = np.concatenate([np.arange(len(each)) + random.random() for each in captures])
        rows = np.concatenate(captures)[turns.argsort()[:_ROWS_PER_KIND]]
        # So that they pack well.
        rows[:, len(NAMED_INPUTS) :] = np.round(rows[:, len(NAMED_INPUTS) :] * 512) / 512
        kept[name] = rows
    return kept


if __name__ == "__main__":
    attacks = {"generated": _by_kind(_generated()), "recorded": _by_kind(_recorded(Path(sys.argv[1])))}
    SHIPPED_ATTACKS.write_bytes(gzip.compress(encode_state(attacks), mtime=0))
