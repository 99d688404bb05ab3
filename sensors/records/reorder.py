"""Puts finished flows in order of their end. Their writers keep to that only roughly, or sort by start."""

import numpy as np

from redshank_core.flows import BEFORE_INPUT, SECOND, FlowBatch, concat, no_flows

HORIZON_ROWS = 131_072


class Reorder:
    """A flow that comes later than the horizon allows is released in the current second."""

    def __init__(self, horizon_rows: int = HORIZON_ROWS) -> None:
        self._horizon_rows = horizon_rows
        self._held = no_flows()
        self._watermark = BEFORE_INPUT

    @property
    def held(self) -> np.ndarray:
        return self._held

    @property
    def watermark(self) -> int:
        return self._watermark

    def add(self, flows: np.ndarray) -> FlowBatch:
        self._held = concat([self._held, flows])
        self._held = self._held.take(np.argsort(self._held["end"], kind="stable"))
        count = len(self._held) - self._horizon_rows
        if count <= 0:
            return FlowBatch(no_flows(), self._watermark)
        return self._release(count, int(self._held["end"][count - 1]) // SECOND - 1)

    def release_until(self, second: int) -> FlowBatch:
        """END_OF_INPUT releases all."""
        ends = self._held["end"] // SECOND
        count = int(np.searchsorted(ends, second, side="right")) if second > self._watermark else 0
        return self._release(count, second)

    def _release(self, count: int, watermark: int) -> FlowBatch:
        flows, self._held = self._held[:count], self._held[count:]
        flows["released"] = np.maximum(flows["end"] // SECOND, self._watermark + 1)
        self._watermark = max(self._watermark, watermark)
        return FlowBatch(flows, self._watermark)
