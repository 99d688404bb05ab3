"""Typical flows of each UNSW-NB15 class, so that a site without that data set does not forget them.

Like the shipped weights they derive from it and are under its terms. Each is the median of several similar
rows of one class, and none equals a row of the data.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from redshank_core.model.preprocessing import Preprocessor, coarsen
from redshank_core.state import decode_state, encode_state
from trainer.data.rows import Part, Rows, Source

REHEARSAL = Path(__file__).with_name("rehearsal.npz.gz")
_LEAST_ROWS = 3
_SOURCE = Source(
    name="Typical flows of UNSW-NB15's classes",
    credit="Moustafa and Slay, UNSW-NB15, 2015",
    terms="Free for academic research; commercial use needs the authors' agreement",
    labels="the authors'",
)


def rehearsal_part() -> Part:
    saved = decode_state(gzip.decompress(REHEARSAL.read_bytes()))
    return Part(saved["values"], saved["category"], _SOURCE)


def condense(rows: Rows, preprocess: Preprocessor) -> bytes:
    """The content of that file. `preprocess` says which rows are alike."""
    scaled, values = preprocess(rows.values), coarsen(rows.values)
    real = {row.tobytes() for row in values}
    classes = (np.flatnonzero(rows.category == code) for code in np.unique(rows.category))
    medians = [
        (np.quantile(values[group], 0.5, axis=0, method="lower"), rows.category[group[0]])
        for members in classes
        for group in _halve(scaled, members)
    ]
    typical, category = zip(*(each for each in medians if each[0].tobytes() not in real), strict=True)
    return gzip.compress(encode_state({"values": np.array(typical), "category": np.array(category)}), mtime=0)


def _halve(scaled: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Along the feature that varies most, again and again."""
    if len(members) < 2 * _LEAST_ROWS:
        yield members
        return
    widest = scaled[members, scaled[members].var(axis=0).argmax()]
    for half in np.array_split(members[np.argsort(widest, kind="stable")], 2):
        yield from _halve(scaled, half)
