"""Labelled rows through the detector's own scoring."""

from collections.abc import Iterator

import numpy as np

from redshank_core.model.bundle import Bundle
from redshank_core.model.manifest import FINGERPRINTS
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.model.scoring import Engine, Scorer
from redshank_core.model.verdicts import Verdicts
from trainer.augmentation import STRONG_VIEW, corrupt
from trainer.data.rows import Rows
from trainer.data.twins import count_shared, fingerprints
from trainer.evaluation.metrics import Figures, measure


def shuffled(rows: Rows, seed: int) -> np.ndarray:
    """UNSW-NB15's files come in long runs of one label, which the entropy window would give away."""
    return np.random.default_rng(seed).permutation(len(rows))


def scaled_chunks(
    rows: Rows, order: np.ndarray, preprocess: Preprocessor, corrupted: bool = False, seed: int = 0
) -> Iterator[np.ndarray]:
    random = np.random.default_rng([seed, 1])
    for scaled in map(preprocess, rows.chunks(order)):
        yield corrupt(scaled, len(preprocess.features), STRONG_VIEW, random) if corrupted else scaled


def evaluate(
    bundle: Bundle, rows: Rows, *, engine: Engine = Engine.CASCADE, corrupted: bool = False, seed: int = 0
) -> Figures:
    order = shuffled(rows, seed)
    scorer = Scorer(bundle, engine)
    chunks = scaled_chunks(rows, order, bundle.preprocess, corrupted, seed)
    verdicts = Verdicts.join([scorer.score_scaled(scaled) for scaled in chunks])
    return {
        "model_version": bundle.version,
        "engine": engine.value,
        "corrupted": corrupted,
        "share_sent_to_hybrid": scorer.hybrid_rows / len(rows),
        "rows_shared_with_training": count_shared(fingerprints(rows), bundle.files.get(FINGERPRINTS, b"")),
        **measure(rows.category[order], verdicts, seed),
    }
