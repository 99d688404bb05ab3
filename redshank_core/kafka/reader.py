"""Reading a topic outside any consumer group: a range of it, all of it, or all that comes."""

import operator
from collections.abc import Generator, Iterator, Mapping
from typing import Any, cast

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from redshank_core.kafka.connection import Connection
from redshank_core.kafka.records import Record, read_headers
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Transport

CONSUMER_CONFIG = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "earliest",
    # What is fetched ahead is bounded, so a slow reader leaves its backlog with the broker.
    "queued.max.messages.kbytes": 8 * 1024,
    "fetch.max.bytes": 4 * 2**20,
    "fetch.queue.backoff.ms": 10,
    "topic.metadata.refresh.interval.ms": 10_000,
}

# Given a header's name that is not UTF-8, the client sets an error and returns a broken list. Python notices
# that on this path, but not on the shortcut that it takes for a direct call in a hot loop, and then crashes.
_headers_of = operator.methodcaller("headers")


def record_of(message: Any) -> Record:
    try:
        headers = read_headers(_headers_of(message))
    except (UnicodeDecodeError, SystemError):
        headers = {}
    time = message.timestamp()[1] / 1000
    return Record(message.partition(), message.offset(), time, message.key(), message.value(), headers)


class Reader:
    """Reads one thing at a time: each of `follow`, `read` and `read_all` ends the one before."""

    def __init__(self, connection: Connection, topic: Topic, fetch_wait_ms: int = 100) -> None:
        self._connection = connection
        self._topic = topic
        self._name = connection.name(topic)
        particular = {
            "group.id": connection.group,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": fetch_wait_ms,
        }
        self._client = Consumer(connection.config(CONSUMER_CONFIG | particular))
        # The offset after all that has been read, for each partition.
        self.positions: dict[int, int] = {}

    def follow(self, offsets: Mapping[int, int]) -> None:
        """Go to these offsets of these partitions; `poll` then gives what follows them."""
        self.positions = dict(offsets)
        self._client.assign(
            [TopicPartition(self._name, number, at or OFFSET_BEGINNING) for number, at in offsets.items()]
        )

    def poll(self, seconds: float) -> Record | None:
        """None only if no record is waiting."""
        while (message := cast(Any, self._client.poll(seconds))) is not None:
            error, seconds = message.error(), 0
            if error is None:
                self.positions[message.partition()] = message.offset() + 1
                return record_of(message)
            if error.code() == KafkaError._PARTITION_EOF:
                self.positions[message.partition()] = message.offset()
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:  # the group is never joined
                self._connection.refuse_if_denied(error, f"read {self._name}")
                self._connection.note_error(error)
        return None

    def until(self, ends: Mapping[int, int]) -> Iterator[Record]:
        """Go on following until each partition has reached its end. May give a few records past those."""
        attempts = self._connection.attempts(f"messages of {self._name}")
        while any(self.positions[number] < end for number, end in ends.items()):
            next(attempts)
            if record := self.poll(0.2):
                yield record
                attempts = self._connection.attempts(f"messages of {self._name}")

    def read(self, partition: int, start: int, end: int) -> Generator[Record]:
        """The records from `start` to before `end` that Kafka still has."""
        self.follow({partition: start})
        try:
            yield from (record for record in self.until({partition: end}) if start <= record.offset < end)
        finally:
            self._client.unassign()

    def read_all(self, cluster: Transport) -> Iterator[Record]:
        """Everything that is in the topic now. `poll` goes on from there."""
        ends = cluster.ends(self._topic, range(cluster.partitions(self._topic)))
        self.follow(dict.fromkeys(ends, 0))
        return self.until(ends)

    def close(self) -> None:
        self._client.close()
