"""Feature rows to verdicts, as the detector and `redshank evaluate` both do it."""

from enum import StrEnum

import numpy as np

from redshank_core.features import FEATURE_NAMES
from redshank_core.model.bundle import Bundle
from redshank_core.model.entropy import EntropyWindow
from redshank_core.model.inputs import NAMED_INPUTS, model_inputs
from redshank_core.model.verdicts import Verdicts, certainty, decide
from redshank_core.state import State
from redshank_core.vocabulary import NORMAL

# Few enough rows for the intermediate arrays to stay in the processor's cache.
_CHUNK_ROWS = 2048
_HYBRID_ROWS = 128


class Engine(StrEnum):
    CASCADE = "cascade"
    HYBRID = "hybrid"
    STUDENT = "student"


class Scorer:
    """Holds one partition's entropy window. `engine` may be changed between calls."""

    def __init__(self, bundle: Bundle, engine: Engine = Engine.CASCADE) -> None:
        self.bundle = bundle
        self.engine = engine
        self.window = EntropyWindow(bundle.training_histogram)
        self.hybrid_rows = 0

    def score(self, values: np.ndarray, flows: np.ndarray | None = None) -> Verdicts:
        """`values` has whole rows of `inputs`, or the 42 features, to which `flows` can add the rest."""
        preprocess, parts = self.bundle.preprocess, []
        for at in range(0, max(len(values), 1), _CHUNK_ROWS):
            part = values[at : at + _CHUNK_ROWS]
            if flows is not None and preprocess.reads_content:
                part = model_inputs(part, flows[at : at + _CHUNK_ROWS])
            parts.append(self.score_scaled(preprocess(part)))
        return parts[0] if len(parts) == 1 else Verdicts.join(parts)

    def score_scaled(self, scaled: np.ndarray) -> Verdicts:
        """Score rows that `bundle.preprocess` has already scaled."""
        entropies, block = self.window.advance(scaled)
        weights = self.bundle.category_weights
        if self.engine == Engine.HYBRID:
            self.hybrid_rows += len(scaled)
            return decide(self._hybrid(scaled, entropies[block]), weights)
        verdicts = decide(self.bundle.student(features=scaled), weights)
        if self.engine == Engine.CASCADE:
            cascade = self.bundle.manifest.cascade
            of_verdict, of_category = certainty(verdicts, weights)
            (unsure,) = np.nonzero(
                (of_verdict <= cascade.verdict_certainty) | (of_category <= cascade.category_certainty)
            )
            if len(unsure):
                self.hybrid_rows += len(unsure)
                verdicts[unsure] = decide(self._hybrid(scaled[unsure], entropies[block[unsure]]), weights)
        return verdicts

    def explain(self, values: np.ndarray) -> np.ndarray:
        """Each feature's share in making each row look like an attack, as (n, 42).

        That is how far the hybrid's log-odds fall when the feature alone takes its usual benign value.
        A row sums to 1, or to 0 if no feature points that way. The window is neither read nor changed.
        """
        scaled = self.bundle.preprocess(values)
        rows, features = len(scaled), len(self.bundle.preprocess.features)
        variants = np.repeat(scaled[:, np.newaxis], features + 1, axis=1)
        variants[:, np.arange(features), np.arange(features)] = self.bundle.reference.benign_median
        variants = variants.reshape(-1, scaled.shape[1])
        found = self._hybrid(variants, np.tile(self.bundle.training_entropy, (len(variants), 1))) + 1e-30
        log_odds = np.log(np.delete(found, NORMAL, axis=1).sum(axis=1)) - np.log(found[:, NORMAL])
        log_odds = log_odds.reshape(rows, features + 1)
        weights = np.zeros((rows, len(NAMED_INPUTS)), np.float32)
        weights[:, self.bundle.preprocess.columns] = np.maximum(log_odds[:, -1:] - log_odds[:, :-1], 0)
        weights = np.where(np.isnan(values[:, : len(FEATURE_NAMES)]), 0, weights[:, : len(FEATURE_NAMES)])
        return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.float32(1e-30))

    def snapshot(self) -> State:
        return {"model_version": self.bundle.version, "window": self.window.snapshot()}

    def restore(self, state: State) -> None:
        """Another model's window counted differently scaled values, so this one then starts afresh."""
        self.window = EntropyWindow(self.bundle.training_histogram)
        if state["model_version"] == self.bundle.version:
            self.window.restore(state["window"])

    def _hybrid(self, scaled: np.ndarray, entropy: np.ndarray) -> np.ndarray:
        # A flood's flows are alike, and the hybrid is slow, so it sees each different row once.
        rows = np.ascontiguousarray(np.hstack([scaled, entropy]))
        whole_rows = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, distinct, places = np.unique(whole_rows, return_index=True, return_inverse=True)
        parts = (distinct[at : at + _HYBRID_ROWS] for at in range(0, max(len(distinct), 1), _HYBRID_ROWS))
        found = [self.bundle.hybrid(features=scaled[part], entropy=entropy[part]) for part in parts]
        return np.concatenate(found)[places]
