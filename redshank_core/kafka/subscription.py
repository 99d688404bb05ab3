"""Following a whole topic from a saved place, also when the topic is deleted and made again."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from confluent_kafka import KafkaException

from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Record
from redshank_core.kafka.replacement import TRUSTED_SECONDS, is_replaced, report_replaced
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import TopicIdentity

_IDLE_CHECK_SECONDS = 2


class Subscription:
    """`topic_id` and `positions` together are the place to save, and to give to the next one.

    `on_replaced` is called when that place proves to be another topic's, before any record of the new one.
    """

    topic_id: str
    _reader: Reader
    _checked_at: float

    def __init__(
        self,
        cluster: Cluster,
        topic: Topic,
        topic_id: str | None = None,
        offsets: Mapping[int, int] | None = None,
        on_replaced: Callable[[], object] = lambda: None,
    ) -> None:
        self._cluster, self._topic, self._on_replaced = cluster, topic, on_replaced
        self._open(cluster.identify(topic), topic_id, offsets or {})

    @property
    def positions(self) -> dict[int, int]:
        return self._reader.positions

    @property
    def caught_up(self) -> bool:
        """With the topic's end as it was at the start, or at the last `note_end`."""
        return all(self.positions[number] >= end for number, end in self._ends.items())

    def note_end(self) -> None:
        self._follow(self._cluster.identify(self._topic))
        self._ends = self._cluster.ends(self._topic, self.positions)

    def poll(self, seconds: float) -> Record | None:
        """Does not wait for a broker that is away, nor for a topic that is missing."""
        reader, before = self._reader, dict(self.positions)
        record = reader.poll(seconds)
        # A position also moves without a record, when the client finds the topic shorter than it was.
        trusted_seconds = _IDLE_CHECK_SECONDS if self.positions == before else TRUSTED_SECONDS
        if time.monotonic() - self._checked_at > trusted_seconds:
            with suppress(KafkaException):
                if identity := self._cluster.identify_once(self._topic):
                    self._follow(identity)
            self._checked_at = time.monotonic()
        return record if reader is self._reader else None

    def until_end(self) -> Iterator[Record]:
        """All that the topic holds by now, and perhaps a few records more."""
        self.note_end()
        while not self.caught_up:
            for _ in self._cluster.connection.attempts(f"messages of {self._name}"):
                if record := self.poll(0.2):
                    yield record
                if record or self.caught_up:
                    break

    def close(self) -> None:
        self._reader.close()

    @property
    def _name(self) -> str:
        return self._cluster.connection.name(self._topic)

    def _open(self, identity: TopicIdentity, saved_id: str | None, offsets: Mapping[int, int]) -> None:
        self._ends = self._cluster.ends(self._topic, range(identity.partitions))
        if is_replaced(saved_id, offsets, identity.id, self._ends):
            report_replaced(self._name)
            self._on_replaced()
            offsets = {}
        self.topic_id, self._checked_at = identity.id, time.monotonic()
        self._reader = Reader(self._cluster.connection, self._topic, fetch_wait_ms=250)
        self._reader.follow({number: offsets.get(number, 0) for number in self._ends})

    def _follow(self, identity: TopicIdentity) -> None:
        if identity.id != self.topic_id:
            # The client holds messages and leaders of the old topic.
            stale = self._reader
            self._open(identity, self.topic_id, {})
            stale.close()
        elif identity.partitions > len(self.positions):
            self._reader.follow(dict.fromkeys(range(identity.partitions), 0) | self.positions)
