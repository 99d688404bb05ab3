"""Noticing that a topic on which a worker's offsets depend has been deleted."""

import time

from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.replacement import TRUSTED_SECONDS
from redshank_core.kafka.topics import Topic


class TopicGoneError(Exception):
    """The topic has been deleted, and perhaps made again."""


class TopicGuard:
    """Making it waits for the topic. Once it has raised TopicGoneError, it always does."""

    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        self._cluster, self._topic = cluster, topic
        self.id, self.partitions = cluster.identify(topic)
        self._checked_at, self._gone = time.monotonic(), False
        # For clients that would otherwise wait for ever for an offset that the new topic lacks.
        self.connection = cluster.connection.interrupted_by(self.check)

    def check(self, trusted_seconds: float = TRUSTED_SECONDS) -> None:
        if not self._gone and time.monotonic() - self._checked_at >= trusted_seconds:
            found = self._cluster.identify_if_present(self._topic)
            self._checked_at, self._gone = time.monotonic(), not found or found.id != self.id
        if self._gone:
            raise TopicGoneError
