"""Whether a segment's traffic is still like its own past, and like what the model was trained on.

Each day's flows are counted into histograms. The segment's past is kept in bins that no model defines, so it
outlasts a switch. The distance between two histograms is the share of flows that would have to move.
"""

from collections.abc import Sequence

import numpy as np

from redshank_core.features import CATEGORICAL, COLUMN, FEATURE_NAMES, FeatureBatch
from redshank_core.flows import Family
from redshank_core.model.bundle import Bundle
from redshank_core.model.entropy import histogram
from redshank_core.model.inputs import model_inputs
from redshank_core.rollout.reports import Drift
from redshank_core.state import State

MOVED = 0.3
# Many features measure the same thing, so one or two move by chance.
MOVED_FEATURES = 5
_DAY = 86_400
# A day with fewer runs on until it has them.
_LEAST_FLOWS = 200
# A burst says little about a day, and this bounds the cost.
_FLOWS_PER_SECOND = 4
# So that a quiet device counts about as much as a chatty one. Senders are told apart by a remainder.
_FLOWS_PER_TURN, _TURN_SECONDS, _SENDERS = 4, 1200, 1021
_PAST_KEPT_PER_DAY = 0.8
_BINS = 32
_CODED = [COLUMN[name] for name in CATEGORICAL]
# Initial sequence numbers, which each long connection draws anew.
_RANDOM = [COLUMN["stcpb"], COLUMN["dtcpb"]]


class DriftWatch:
    def __init__(self) -> None:
        self.report: Drift | None = None
        self._day, self._past = np.zeros((2, len(FEATURE_NAMES), _BINS))
        self._start = -1
        # For each of the two caps: its latest period, and the flows in that so far.
        self._periods, self._counts = np.zeros(2, int), np.zeros((2, _SENDERS), int)
        # These mean something only under one version.
        self._version = ""
        self._scaled: np.ndarray = np.zeros((0, 0))
        self._scores = self._past_scores = np.zeros(0)

    def add(self, batch: FeatureBatch, probabilities: np.ndarray, bundle: Bundle) -> None:
        if bundle.version != self._version:
            self._version, self._scaled = bundle.version, np.zeros(bundle.training_histogram.shape)
            self._scores, self._past_scores = np.zeros((2, max(len(bundle.reference.benign_scores), 1)))
        rows = self._sample(batch.flows)
        while len(rows):
            seconds = batch.flows["released"][rows]
            if not 0 <= self._start <= seconds[0]:
                self._start = int(seconds[0])
            elif seconds[0] >= self._start + _DAY:
                self._close_day(bundle)
                self._start = int(seconds[0] - (seconds[0] - self._start) % _DAY)
            today, rows = np.split(rows, [np.searchsorted(seconds, self._start + _DAY)])
            self._day += histogram(_coarse(batch.values[today]), _BINS)
            inputs = model_inputs(batch.values[today], batch.flows[today])
            self._scaled += histogram(
                bundle.preprocess(inputs)[:, : len(self._scaled)], self._scaled.shape[1]
            )
            self._scores += histogram(
                np.nan_to_num(probabilities[today, np.newaxis]).clip(0, 1), len(self._scores)
            )[0]

    def snapshot(self) -> State:
        report = self.report and self.report.model_dump()
        return {name.lstrip("_"): value for name, value in vars(self).items()} | {"report": report}

    def restore(self, state: State) -> None:
        self.report = state["report"] and Drift.model_validate(state["report"])
        for name in vars(self).keys() - {"report"}:
            value = state[name.lstrip("_")]
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)

    def _sample(self, flows: np.ndarray) -> np.ndarray:
        (rows,) = np.nonzero(flows["family"] == Family.IP)
        rows = rows[self._first_few(0, flows["released"][rows], np.zeros(len(rows), int), _FLOWS_PER_SECOND)]
        turns, senders = flows["released"][rows] // _TURN_SECONDS, flows["src_lo"][rows] % _SENDERS
        return rows[self._first_few(1, turns, senders.astype(int), _FLOWS_PER_TURN)]

    def _first_few(self, cap: int, periods: np.ndarray, keys: np.ndarray, most: int) -> np.ndarray:
        """A mask of each key's first rows in each period, counting those of earlier batches."""
        if not len(periods):
            return np.zeros(0, bool)
        cells = periods * _SENDERS + keys
        order, rank = np.argsort(cells, kind="stable"), np.empty(len(cells), int)
        rank[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
        rank += self._counts[cap, keys] * (periods == self._periods[cap])
        self._counts[cap] *= periods[-1] == self._periods[cap]
        self._counts[cap] += np.bincount(keys[periods == periods[-1]], minlength=_SENDERS)
        self._periods[cap] = periods[-1]
        return rank < most

    def _close_day(self, bundle: Bundle) -> None:
        if self._day[0].sum() < _LEAST_FLOWS:
            return
        reference = bundle.reference
        from_past = _moved(FEATURE_NAMES, self._day, self._past)
        score_from_past = float(_distance(self._scores, self._past_scores))
        self.report = Drift(
            time=self._start + _DAY,
            drifting=len(from_past) >= MOVED_FEATURES or score_from_past >= MOVED,
            from_past=from_past,
            from_training=_moved(
                bundle.preprocess.features, self._scaled, np.array(reference.benign_histogram)
            ),
            score_from_past=score_from_past,
            score_from_training=float(_distance(self._scores, np.array(reference.benign_scores or [0]))),
        )
        self._past = _PAST_KEPT_PER_DAY * self._past + _shares(self._day)
        self._past_scores = _PAST_KEPT_PER_DAY * self._past_scores + _shares(self._scores)
        self._day, self._scaled, self._scores = map(np.zeros_like, (self._day, self._scaled, self._scores))


def _coarse(values: np.ndarray) -> np.ndarray:
    """Into [0, 1]: a bin for each factor of four, one for 0 and one for unknown; a bin for each code."""
    with np.errstate(divide="ignore", invalid="ignore"):
        bins = np.floor(np.log2(values) / 2).clip(-10, _BINS - 12) + 11
        bins[:, _CODED] = values[:, _CODED] % (_BINS - 1) + 1
    bins[:, _RANDOM] = 0
    # Single precision, as for the model: any other has the histogram compiled again, in mid-capture.
    return ((np.nan_to_num(bins) + 0.5) / _BINS).astype(np.float32)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-9)


def _distance(counts: np.ndarray, others: np.ndarray) -> np.ndarray:
    """0 where there is too little to compare."""
    comparable = (counts.sum(axis=-1) >= _LEAST_FLOWS) & others.any(axis=-1)
    return (np.abs(_shares(counts) - _shares(others)).sum(axis=-1) / 2 * comparable).round(2)


def _moved(names: Sequence[str], counts: np.ndarray, others: np.ndarray) -> dict[str, float]:
    distances = _distance(counts, others)
    return {
        names[n]: float(distances[n]) for n in np.argsort(-distances, kind="stable") if distances[n] >= MOVED
    }
