"""Keeping up with a small topic whose messages are all on partition 0."""

from abc import ABC, abstractmethod

from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Record
from redshank_core.kafka.topics import Topic


class Follower(ABC):
    """Making it reads all that the topic holds."""

    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        self.cluster = cluster
        self._topic = topic
        cluster.partitions(topic)
        self._reader = Reader(cluster.connection, topic, fetch_wait_ms=250)
        self._reader.follow({0: 0})
        self.read_to_end()

    @abstractmethod
    def note(self, record: Record) -> None: ...

    @property
    def position(self) -> int:
        return self._reader.positions[0]

    def read_arrived(self) -> None:
        while record := self._reader.poll(0):
            self.note(record)

    def read_to_end(self) -> None:
        for record in self._reader.until(self.cluster.ends(self._topic, [0])):
            self.note(record)

    def close(self) -> None:
        self._reader.close()
