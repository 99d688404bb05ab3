"""Feature rows to verdicts, as the detector and `redshank evaluate` both do it."""

from enum import StrEnum

import numpy as np

from redshank_core.model.bundle import Bundle
from redshank_core.model.entropy import EntropyWindow
from redshank_core.model.inputs import NAMED_INPUTS, SHAPE_PARTS, model_inputs, widened
from redshank_core.model.preprocessing import ABSENT
from redshank_core.model.verdicts import ATTACK_THRESHOLD, Verdicts, certainty, decide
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
            return decide(self._under_window(scaled, entropies[block]), weights)
        verdicts = decide(self.bundle.student(features=scaled), weights)
        if self.engine == Engine.CASCADE:
            cascade = self.bundle.manifest.cascade
            of_verdict, of_category = certainty(verdicts, weights)
            (unsure,) = np.nonzero(
                (of_verdict <= cascade.verdict_certainty) | (of_category <= cascade.category_certainty)
            )
            if len(unsure):
                self.hybrid_rows += len(unsure)
                verdicts[unsure] = decide(
                    self._under_window(scaled[unsure], entropies[block[unsure]]), weights
                )
        return verdicts

    def explain(self, values: np.ndarray) -> np.ndarray:
        """The share of each named input, and then of each part of the shape, in making a row an attack.

        That is how far the hybrid's log-odds fall when the input alone takes its usual benign value, or the
        part is absent. A row sums to 1, or to 0 if nothing points that way. The window plays no part.
        """
        preprocess, scaled = self.bundle.preprocess, self.bundle.preprocess(values)
        features, parts = len(preprocess.features), len(SHAPE_PARTS) * preprocess.scaling.shape
        variants = np.repeat(scaled[:, np.newaxis], features + parts + 1, axis=1)
        variants[:, np.arange(features), np.arange(features)] = self.bundle.reference.benign_median
        for variant, part in zip(range(features, features + parts), SHAPE_PARTS.values(), strict=False):
            variants[:, variant, part] = ABSENT
        variants = variants.reshape(-1, preprocess.width)
        found = self._hybrid(variants, np.tile(self.bundle.training_entropy, (len(variants), 1))) + 1e-30
        log_odds = np.log(np.delete(found, NORMAL, axis=1).sum(axis=1)) - np.log(found[:, NORMAL])
        log_odds = log_odds.reshape(len(scaled), features + parts + 1)
        named = len(NAMED_INPUTS)
        weights = np.zeros((len(scaled), named + len(SHAPE_PARTS)), np.float32)
        columns = [*preprocess.columns, *range(named, named + parts)]
        weights[:, columns] = np.maximum(log_odds[:, -1:] - log_odds[:, :-1], 0)
        weights[:, :named][np.isnan(widened(values)[:, :named])] = 0
        return weights / np.maximum(weights.sum(axis=1, keepdims=True), np.float32(1e-30))

    def snapshot(self) -> State:
        return {"model_version": self.bundle.version, "window": self.window.snapshot()}

    def restore(self, state: State) -> None:
        """Another model's window counted differently scaled values, so this one then starts afresh."""
        self.window = EntropyWindow(self.bundle.training_histogram)
        if state["model_version"] == self.bundle.version:
            self.window.restore(state["window"])

    def _under_window(self, scaled: np.ndarray, entropy: np.ndarray) -> np.ndarray:
        """An attacker can fill the window, so it may add a flag and never takes one away.

        Models of the 42 features alone heed it both ways, as the paper does.
        """
        found, calm = self._hybrid(scaled, entropy), self.bundle.training_entropy
        if not self.bundle.preprocess.reads_content:
            return found
        (passed,) = np.nonzero((1 - found[:, NORMAL] <= ATTACK_THRESHOLD) & (entropy != calm).any(axis=1))
        if not len(passed):
            return found
        again = self._hybrid(scaled[passed], np.tile(calm, (len(passed), 1)))
        flagged = 1 - again[:, NORMAL] > ATTACK_THRESHOLD
        found[passed[flagged]] = again[flagged]
        return found

    def _hybrid(self, scaled: np.ndarray, entropy: np.ndarray) -> np.ndarray:
        # A flood's flows are alike, and the hybrid is slow, so it sees each different row once.
        rows = np.ascontiguousarray(np.hstack([scaled, entropy]))
        whole_rows = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, distinct, places = np.unique(whole_rows, return_index=True, return_inverse=True)
        parts = (distinct[at : at + _HYBRID_ROWS] for at in range(0, max(len(distinct), 1), _HYBRID_ROWS))
        found = [self.bundle.hybrid(features=scaled[part], entropy=entropy[part]) for part in parts]
        return np.concatenate(found)[places]
