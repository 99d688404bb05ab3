"""Puts finished flows in order of their end. Their writers keep to that only roughly, or sort by start."""

from typing import Protocol

import numpy as np

from redshank_core.flows import BEFORE_INPUT, SECOND, FlowBatch, concat, no_flows
from sensors.records.normalise import no_rows, widened

HORIZON_ROWS = 131_072
# No writer holds a flow back for longer.
_LATEST = 3 * 3600 * SECOND
_FEW_ROWS = 32


class Joiner(Protocol):
    """For a source that may tell of one connection in several rows."""

    def join(self, flows: np.ndarray) -> np.ndarray: ...

    def release(self, flows: np.ndarray) -> np.ndarray: ...


def steady_ends(flows: np.ndarray) -> np.ndarray:
    return flows["end"] + flows["clock_shift"]


class Reorder:
    """A flow that comes later than the horizon allows is released in the current second."""

    def __init__(self, horizon_rows: int = HORIZON_ROWS, connections: Joiner | None = None) -> None:
        self._horizon_rows, self._connections = horizon_rows, connections
        self._held = no_rows()
        self._watermark = BEFORE_INPUT

    @property
    def held(self) -> np.ndarray:
        return self._held

    @property
    def watermark(self) -> int:
        return self._watermark

    @property
    def latest_end(self) -> int:
        """Of the rows that are held, leaving aside a few that may be dated ahead."""
        return int(steady_ends(self._held[-_FEW_ROWS:][:1]).max(initial=self._watermark * SECOND))

    def add(self, flows: np.ndarray) -> FlowBatch:
        if len(flows):
            rows = concat([self._held, flows])
            kept = self._connections.join(rows) if self._connections else np.arange(len(rows))
            self._held = rows.take(kept[np.argsort(steady_ends(rows)[kept], kind="stable")])
        count = len(self._held) - self._horizon_rows
        if count <= 0:
            return FlowBatch(no_flows(), self._watermark)
        return self._release(count, int(steady_ends(self._held[count - 1 : count])[0]) // SECOND - 1)

    def release_until(self, second: int) -> FlowBatch:
        """END_OF_INPUT releases all."""
        ends = steady_ends(self._held) // SECOND
        count = int(np.searchsorted(ends, second, side="right")) if second > self._watermark else 0
        return self._release(count, second)

    def _release(self, count: int, watermark: int) -> FlowBatch:
        flows, self._held = self._held[:count], self._held[count:]
        if self._connections:
            flows = self._connections.release(flows)
        flows["released"] = np.maximum(steady_ends(flows) // SECOND, self._watermark + 1)
        # The writer's clock is far behind. Such flows keep their distances, and the last ends now.
        lateness = flows["released"] * SECOND - steady_ends(flows)
        if (is_behind := lateness > _LATEST).any():
            flows["clock_shift"][is_behind] += np.maximum(
                lateness[is_behind].min(), lateness[is_behind] - _LATEST
            )
        self._watermark = max(self._watermark, watermark)
        return FlowBatch(widened(flows), self._watermark)
