"""The features topic into the reservoir."""

import time
from contextlib import closing, suppress

from redshank_core.kafka.batches import decode_features
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Transport
from trainer.service.reservoir import Reservoir

_SAVE_SECONDS = 60


class Sampler:
    """The reservoir's own offsets say where to go on, so after a kill the same messages are read again."""

    def __init__(self, cluster: Transport, reservoir: Reservoir) -> None:
        self._reservoir = reservoir
        self._saved_at, self._saved = time.monotonic(), (reservoir.topic_id, dict(reservoir.offsets))
        self.features = cluster.subscribe(Topic.FEATURES, reservoir.topic_id, reservoir.offsets)

    def read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if record := self.features.poll(left):
                self._add(record)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def read_to_end(self) -> None:
        """For a single run: it saves nothing, and closes the topic."""
        with closing(self.features):
            for record in self.features.until_end():
                self._add(record)

    def save(self) -> None:
        place = self.features.topic_id, dict(self.features.positions)
        if place != self._saved:
            self._reservoir.topic_id, self._reservoir.offsets = place
            self._reservoir.save()
        self._saved_at, self._saved = time.monotonic(), place

    def _add(self, record: Record) -> None:
        # The detectors report what cannot be read.
        with suppress(UnreadableError):
            batch = decode_features(record.value)
            self._reservoir.add(
                batch.header.segment, batch.header.home, batch.flows, batch.values, record.time
            )
