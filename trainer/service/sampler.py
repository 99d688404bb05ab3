"""The features topic into the store."""

import time
from contextlib import suppress

from redshank_core.kafka.batches import decode_features
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import UnreadableError
from redshank_core.kafka.topics import Topic
from trainer.service.store import Store

_SAVE_SECONDS = 60


class Sampler:
    """The store's own offsets say where to go on, so after a kill the same messages are read again."""

    def __init__(self, cluster: Cluster, store: Store) -> None:
        self._cluster, self._store = cluster, store
        self._reader = Reader(cluster.connection, Topic.FEATURES)
        self._saved_at, self._saved = time.monotonic(), dict(store.offsets)

    def ends(self) -> dict[int, int]:
        """Also takes up partitions that have been added."""
        ends = self._cluster.ends(Topic.FEATURES, range(self._cluster.partitions(Topic.FEATURES)))
        if ends.keys() != self._reader.positions.keys():
            offsets = {number: self._store.offsets.get(number, 0) for number in ends}
            # A topic that is shorter than what was read of it has been made anew.
            self._reader.follow({number: at * (at <= ends[number]) for number, at in offsets.items()})
        return ends

    def has_reached(self, ends: dict[int, int]) -> bool:
        return all(self._reader.positions[number] >= end for number, end in ends.items())

    def read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if record := self._reader.poll(left):
                # The detectors report what cannot be read.
                with suppress(UnreadableError):
                    batch = decode_features(record.value)
                    self._store.add(
                        batch.header.segment, batch.header.home, batch.flows, batch.values, record.time
                    )
                self._store.offsets[record.partition] = record.offset + 1
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if self._store.offsets != self._saved:
            self._store.save()
        self._saved_at, self._saved = time.monotonic(), dict(self._store.offsets)
