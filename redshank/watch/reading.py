"""The sensor's stages on a thread of their own, so that a checkpoint does not hold up the capture."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT, FlowBatch, concat, no_flows

_WAITING_BATCHES = 24
# Each call into a stage has a fixed cost, so flows are gathered for a moment.
_FLOWS_PER_BATCH = 8192
_GATHER_SECONDS = 0.1
_JOIN_SECONDS = 2


class _AbandonedError(Exception):
    """Nobody takes the batches any more."""


class Reading:
    def __init__(self) -> None:
        # None follows the last batch.
        self._queue: queue.Queue[FlowBatch | None] = queue.Queue(_WAITING_BATCHES)
        self._watermark = BEFORE_INPUT
        self._abandoned = False
        self._thread: threading.Thread | None = None
        self.ended = False
        # What ended the source, if it was not its input's end.
        self.error: Exception | None = None

    def start(self, batches: Iterator[FlowBatch]) -> None:
        # A daemon, because it may be waiting for a pipe to get a writer.
        self._thread = threading.Thread(target=self._run, args=(batches,), name="sensor", daemon=True)
        self._thread.start()

    def put(self, batch: FlowBatch) -> None:
        """For the source's thread."""
        if len(batch.flows) or batch.watermark != self._watermark:
            self._watermark = batch.watermark
            self._hand_over(batch)

    def take(self) -> FlowBatch | None:
        """What comes within a moment, as one batch."""
        parts: list[FlowBatch] = []
        count, deadline = 0, time.monotonic() + _GATHER_SECONDS
        with suppress(queue.Empty):
            while count < _FLOWS_PER_BATCH and (left := deadline - time.monotonic()) > 0:
                if (batch := self._queue.get(timeout=left)) is None:
                    self.ended = True
                    break
                parts.append(batch)
                count += len(batch.flows)
                if batch.watermark == END_OF_INPUT:
                    break
        if len(parts) < 2:
            return parts[0] if parts else None
        return FlowBatch(concat([each.flows for each in parts]) if count else no_flows(), parts[-1].watermark)

    def close(self) -> None:
        self._abandoned = True
        if self._thread:
            self._thread.join(_JOIN_SECONDS)

    def _run(self, batches: Iterator[FlowBatch]) -> None:
        with suppress(_AbandonedError):
            try:
                for batch in batches:
                    self.put(batch)
            except Exception as error:
                self.error = error
            self._hand_over(None)

    def _hand_over(self, batch: FlowBatch | None) -> None:
        while not self._abandoned:
            with suppress(queue.Full):
                return self._queue.put(batch, timeout=_GATHER_SECONDS)
        raise _AbandonedError
