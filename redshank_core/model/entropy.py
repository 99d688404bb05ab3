"""Each feature's entropy over recent rows: the second input of the hybrid's attention."""

import numpy as np

from redshank_core.errors import InputError
from redshank_core.jit import kernel
from redshank_core.state import State

BLOCK_ROWS = 512
WINDOW_BLOCKS = 16


def histogram(scaled: np.ndarray, bins: int) -> np.ndarray:
    """Counts of shape (features, bins), for rows with values in [0, 1]."""
    counts = np.zeros((scaled.shape[1], bins), np.int64)
    _count_into_bins(np.ascontiguousarray(scaled), np.float32(bins * (1 - 1e-6)), counts)
    return counts


@kernel
def _count_into_bins(scaled: np.ndarray, bins: np.float32, counts: np.ndarray) -> None:
    for row in range(len(scaled)):
        for feature in range(len(counts)):
            counts[feature, np.uint64(np.int32(scaled[row, feature] * bins))] += 1


def entropy(counts: np.ndarray) -> np.ndarray:
    """Shannon entropy along the last axis: 0 for one full bin, 1 for equal bins."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    nats = -(shares * np.log(np.maximum(shares, 1e-30))).sum(axis=-1)
    return (nats / np.log(counts.shape[-1])).astype(np.float32)


class EntropyWindow:
    """The histograms of the last whole blocks. Blocks count rows, so cuts between batches do not show."""

    def __init__(self, training_histogram: np.ndarray) -> None:
        seed = training_histogram * (BLOCK_ROWS / training_histogram.sum(axis=1, keepdims=True))
        self._blocks = np.repeat(seed[np.newaxis], WINDOW_BLOCKS, axis=0)
        self._open = np.zeros_like(seed)
        self._rows = 0
        self.current = entropy(self._blocks.sum(axis=0))

    def advance(self, scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take in rows. Returns the entropies that were in force, and each row's index into them."""
        in_force = [self.current]
        block_of_row = (np.arange(len(scaled)) + self._rows % BLOCK_ROWS) // BLOCK_ROWS
        while len(scaled):
            room = BLOCK_ROWS - self._rows % BLOCK_ROWS
            part, scaled = scaled[:room], scaled[room:]
            self._open += histogram(part[:, : len(self._open)], self._open.shape[1])
            self._rows += len(part)
            if len(part) == room:
                self._close_block()
                in_force.append(self.current)
        return np.array(in_force), block_of_row

    def snapshot(self) -> State:
        return {"blocks": self._blocks.copy(), "open": self._open.copy(), "rows": self._rows}

    def restore(self, state: State) -> None:
        if state["blocks"].shape != self._blocks.shape:
            raise InputError("the saved entropy window belongs to another model")
        self._blocks, self._open, self._rows = state["blocks"].copy(), state["open"].copy(), state["rows"]
        self.current = entropy(self._blocks.sum(axis=0))

    def _close_block(self) -> None:
        self._blocks[self._rows // BLOCK_ROWS % WINDOW_BLOCKS] = self._open
        self._open[:] = 0
        self.current = entropy(self._blocks.sum(axis=0))
