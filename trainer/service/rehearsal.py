"""A mixture model of each UNSW-NB15 class, so that a site without that data set does not forget them.

Like the shipped weights, its parameters are fitted to that data set and are under its terms. A component is
a Gaussian over the features' logarithms, with a few directions of spread, and stands for dozens of rows.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from redshank_core.features import CATEGORICAL, FEATURE_NAMES, FRACTIONAL
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.state import decode_state, encode_state
from trainer.data.rows import Part, Rows, Source

REHEARSAL = Path(__file__).with_name("rehearsal.npz.gz")
LEAST_ROWS = 36
_DIRECTIONS = 4
_DRAWN, _LEAST_DRAWN = 4000, 60
_WHOLE = np.array([name not in FRACTIONAL for name in FEATURE_NAMES])
# Added before the logarithm is taken.
_UNIT = np.where(_WHOLE, 1, 1e-6)
# Nothing lies between two values of these, so a component has its commonest.
_CODES = np.isin(FEATURE_NAMES, [*CATEGORICAL, "sttl", "dttl", "swin", "dwin", "ct_state_ttl"])
_SOURCE = Source(
    name="Drawn from a mixture model of UNSW-NB15's classes",
    credit="Moustafa and Slay, UNSW-NB15, 2015",
    terms="Free for academic research; commercial use needs the authors' agreement",
    labels="the authors' classes",
)


def read_mixture() -> dict[str, np.ndarray]:
    """Each feature's `ceiling`, and by component its `category`, number of `rows`, `centre` and `spread`."""
    return decode_state(gzip.decompress(REHEARSAL.read_bytes()))


def rehearsal_part() -> Part:
    """The same rows each time, so that those held out stay unseen."""
    mixture, random = read_mixture(), np.random.default_rng(0)
    rows, category = mixture["rows"], mixture["category"]
    share = np.maximum(_DRAWN / rows.sum(), _LEAST_DRAWN / np.bincount(category, rows)[category])
    drawn = np.repeat(np.arange(len(rows)), np.ceil(rows * share).astype(int))
    steps = random.normal(size=(len(drawn), _DIRECTIONS)).clip(-2, 2)
    centre, spread = (mixture[name][drawn].astype(float) for name in ("centre", "spread"))
    logs = np.einsum("nd,ndf->nf", steps, spread) + centre
    logs = logs.clip(0, mixture["ceiling"])
    values = np.where(_CODES, centre, np.expm1(logs) * _UNIT)
    return Part(np.where(_WHOLE, values.round(), values).astype(np.float32), category[drawn], _SOURCE)


def fit_mixture(rows: Rows, preprocess: Preprocessor) -> bytes:
    """The content of that file. `preprocess` says which rows are alike."""
    scaled = preprocess(rows.values)
    classes = (np.flatnonzero(rows.category == code) for code in np.unique(rows.category))
    groups = [group for members in classes for group in _divide(scaled, members)]
    centres, spreads = zip(*(_fit_component(rows.values[group]) for group in groups), strict=True)
    mixture = {
        "category": np.array([rows.category[group[0]] for group in groups]),
        "rows": np.array([len(group) for group in groups]),
        "centre": np.array(centres, np.float16),
        "spread": np.array(spreads, np.float16),
        # A component that mixes zeros with large values would else reach far past any real flow.
        "ceiling": np.log1p(np.quantile(rows.values.clip(0), 0.999, axis=0) / _UNIT).round(1),
    }
    return gzip.compress(encode_state(mixture), mtime=0)


def _fit_component(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    logs = np.log1p(values.clip(0) / _UNIT) * ~_CODES
    centre = logs.mean(axis=0)
    _, sizes, directions = np.linalg.svd((logs - centre) / np.sqrt(len(logs)), full_matrices=False)
    codes, counts = np.unique(values[:, _CODES], axis=0, return_counts=True)
    centre[_CODES] = codes[counts.argmax()]
    return centre, (sizes[:, None] * directions)[:_DIRECTIONS]


def _divide(scaled: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """At the mean of the feature that varies most among those that leave enough rows on each side."""
    own = scaled[members]
    above = own > own.mean(axis=0)
    usable = np.minimum(above.sum(axis=0), (~above).sum(axis=0)) >= LEAST_ROWS
    if not usable.any():
        yield members
        return
    side = above[:, (own.var(axis=0) * usable).argmax()]
    yield from _divide(scaled, members[side])
    yield from _divide(scaled, members[~side])
