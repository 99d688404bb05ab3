"""Keeping up with a small topic whose messages are all on partition 0."""

from abc import ABC, abstractmethod

from redshank_core.kafka.records import Record
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Transport


class Follower(ABC):
    """Making it reads all that the topic holds."""

    def __init__(self, cluster: Transport, topic: Topic) -> None:
        self.cluster = cluster
        self._subscription = cluster.subscribe(topic, on_replaced=self.forget)
        self.read_to_end()

    @abstractmethod
    def note(self, record: Record) -> None: ...

    @abstractmethod
    def forget(self) -> None:
        """The topic was made anew. All its followers must agree, however long each has been running."""

    @property
    def topic_id(self) -> str:
        return self._subscription.topic_id

    @property
    def position(self) -> int:
        return self._subscription.positions[0]

    def read_arrived(self) -> None:
        while record := self._subscription.poll(0):
            self._take_record(record)

    def read_to_end(self) -> None:
        for record in self._subscription.until_end():
            self._take_record(record)

    def close(self) -> None:
        self._subscription.close()

    def _take_record(self, record: Record) -> None:
        if record.partition == 0:
            self.note(record)
