"""The features topic into the reservoir."""

import time
from contextlib import suppress

from redshank_core.kafka.batches import decode_features
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.records import UnreadableError
from redshank_core.kafka.subscription import Subscription
from redshank_core.kafka.topics import Topic
from trainer.service.reservoir import Reservoir

_SAVE_SECONDS = 60


class Sampler:
    """The reservoir's own offsets say where to go on, so after a kill the same messages are read again."""

    def __init__(self, cluster: Cluster, reservoir: Reservoir) -> None:
        self._reservoir = reservoir
        self._saved_at, self._saved = time.monotonic(), (reservoir.topic_id, dict(reservoir.offsets))
        self.features = Subscription(cluster, Topic.FEATURES, reservoir.topic_id, reservoir.offsets)

    def read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if record := self.features.poll(left):
                # The detectors report what cannot be read.
                with suppress(UnreadableError):
                    batch = decode_features(record.value)
                    self._reservoir.add(
                        batch.header.segment, batch.header.home, batch.flows, batch.values, record.time
                    )
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        place = self.features.topic_id, dict(self.features.positions)
        if place != self._saved:
            self._reservoir.topic_id, self._reservoir.offsets = place
            self._reservoir.save()
        self._saved_at, self._saved = time.monotonic(), place
