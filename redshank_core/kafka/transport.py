"""What is asked of whatever carries the topics: Kafka's `Cluster`, or the `LocalTopics` of `redshank watch`.

Code that is written against this imports no Kafka client.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.topics import Topic

if TYPE_CHECKING:
    from redshank_core.kafka.batches import Batch, FeatureHeader
    from redshank_core.kafka.problems import Lag
    from redshank_core.kafka.status import WorkerStatus


class TopicIdentity(NamedTuple):
    # It is drawn at random, so a topic that is made again has another, on any cluster.
    id: str
    partitions: int


class RangeReader(Protocol):
    def read(self, partition: int, start: int, end: int) -> Generator[Record]:
        """The records from `start` to before `end` that are still kept."""

    def close(self) -> None: ...


class Subscriber(Protocol):
    """`topic_id` and `positions` together are the place to save, and to give to the next one."""

    topic_id: str

    @property
    def positions(self) -> dict[int, int]: ...

    @property
    def caught_up(self) -> bool: ...

    def note_end(self) -> None:
        """From now on it has caught up only at the topic's present end."""

    def poll(self, seconds: float) -> Record | None: ...

    def until_end(self) -> Iterator[Record]: ...

    def close(self) -> None: ...


class Transport(Protocol):
    @property
    def topic_prefix(self) -> str: ...

    def name(self, topic: Topic) -> str: ...

    def identify(self, topic: Topic) -> TopicIdentity: ...

    def partitions(self, topic: Topic) -> int: ...

    def starts(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]: ...

    def ends(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        """The offset after each partition's last message."""

    def reader(self, topic: Topic) -> RangeReader: ...

    def read_all(self, topic: Topic) -> Generator[Record]: ...

    def decode_features(self, value: bytes | None) -> "Batch[FeatureHeader]":
        """A message of the features topic. Raises UnreadableError."""

    def subscribe(
        self,
        topic: Topic,
        topic_id: str | None = None,
        offsets: Mapping[int, int] | None = None,
        on_replaced: Callable[[], object] = ...,
    ) -> Subscriber:
        """`on_replaced` is called when the place proves to be another topic's."""

    def send(self, messages: Iterable[Outgoing]) -> None:
        """Returns once they are safe."""

    def lags(self, workers: Sequence["WorkerStatus"], now: float) -> dict[str, list["Lag"]]:
        """By the role of the workers, where there are any."""
