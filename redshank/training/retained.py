"""Writes the two shipped files that keep new models from losing attacks.

Usage: python -m redshank.training.retained UNSW-NB15-TRAINING.csv
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from redshank.synthetic.training.hostile import HOSTILE
from redshank.training.generated import generated_parts
from redshank.training.inputs import read_rows
from redshank_core.model.bundle import load_bundle
from redshank_core.rollout.retained import SHIPPED_ATTACKS
from redshank_core.state import encode_state
from redshank_core.vocabulary import NORMAL
from trainer.data.rows import Rows
from trainer.data.split import split_rows
from trainer.service.rehearsal import REHEARSAL, fit_mixture

# Far from the episodes that models are trained on.
_FIRST_EPISODE = 100_000
_EPISODES_PER_KIND, _ROWS_PER_EPISODE = 16, 4
_VALIDATION_SHARE = 0.15


def _retained_attacks() -> bytes:
    found: dict[str, list[np.ndarray]] = defaultdict(list)
    for number in range(_FIRST_EPISODE, _FIRST_EPISODE + _EPISODES_PER_KIND * len(HOSTILE)):
        episodes = found[HOSTILE[number % len(HOSTILE)][0].__name__.replace("_", " ")]
        if len(episodes) < _EPISODES_PER_KIND:
            rows = np.concatenate(
                [part.values[part.category != NORMAL] for part in generated_parts([number])]
            )
            episodes.append(np.random.default_rng(number).permutation(rows)[:_ROWS_PER_EPISODE])
    return encode_state({name: np.concatenate(rows).astype(np.float32) for name, rows in found.items()})


def _mixture(path: Path) -> bytes:
    """Without the rows that `field` was validated on, which are left to measure forgetting with."""
    rows = read_rows([path], print)
    kept = split_rows(rows, _VALIDATION_SHARE, seed=0).training
    training = Rows(rows.take(kept), rows.category[kept], rows.group[kept])
    return fit_mixture(training, load_bundle("field").preprocess)


if __name__ == "__main__":
    REHEARSAL.write_bytes(_mixture(Path(sys.argv[1])))
    SHIPPED_ATTACKS.write_bytes(_retained_attacks())
