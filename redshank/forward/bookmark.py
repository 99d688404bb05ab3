"""A destination's place in the alerts topic, kept as a Kafka group's offsets."""

from dataclasses import dataclass
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from redshank_core.kafka.connection import Connection
from redshank_core.kafka.topics import Topic

_REQUEST_SECONDS = 3
_RECALL = "v1 recall "


@dataclass(frozen=True)
class Place:
    # All before this has been delivered.
    offset: int
    # Where the oldest incident that is still open began.
    recall_from: int


class Bookmark:
    def __init__(self, connection: Connection, destination: str) -> None:
        self._connection = connection
        self._topic = connection.name(Topic.ALERTS)
        self._group = f"{connection.group}.{destination}"
        particular = {"group.id": self._group, "enable.auto.commit": False, "on_commit": self._committed}
        self._client = Consumer(connection.config(particular))

    def read(self, partitions: range) -> dict[int, Place]:
        """Empty for a new destination."""
        asked = [TopicPartition(self._topic, number) for number in partitions]
        for _ in self._connection.attempts(f"the offsets of {self._group}"):
            try:
                found = self._client.committed(asked, _REQUEST_SECONDS)
                break
            except KafkaException as error:
                self._committed(error.args[0], None)
        return {at.partition: Place(at.offset, _recall_from(at)) for at in found if at.offset >= 0}

    def write(self, places: dict[int, Place]) -> None:
        """Does not wait. If it fails, the next makes up for it."""
        offsets = [
            TopicPartition(self._topic, number, place.offset, f"{_RECALL}{place.recall_from}")
            for number, place in places.items()
        ]
        self._client.commit(offsets=offsets, asynchronous=True)
        self._client.poll(0)

    def close(self) -> None:
        """Waits for the last write."""
        self._client.close()

    def _committed(self, error: KafkaError | None, _: Any) -> None:
        if error:
            self._connection.refuse_if_denied(error, f"use the group {self._group}")
            self._connection.note_error(error)


def _recall_from(at: Any) -> int:
    """Kafka's own tools, with which an operator may move the bookmark, write no metadata."""
    number = (at.metadata or "").removeprefix(_RECALL)
    return min(int(number), at.offset) if number.isdecimal() else at.offset
