"""Questions about the cluster: partitions, offsets, retention."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec, ResourceType

from redshank_core.kafka.connection import Connection
from redshank_core.kafka.topics import Topic

_REQUEST_SECONDS = 3
# A new topic takes a moment to reach every broker.
_MISSING_AFTER_SECONDS = 2


class TopicIdentity(NamedTuple):
    # Kafka draws it at random, so a topic that is made again has another, on any cluster.
    id: str
    partitions: int


class Cluster:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.admin = AdminClient(connection.config())
        # Those that the cluster last advertised.
        self.brokers: list[tuple[str, int]] = []

    def describe_once(self, topic: Topic, seconds: float = _REQUEST_SECONDS) -> Any | None:
        """The topic's metadata, which may hold an error; None if Kafka did not answer."""
        name = self.connection.name(topic)
        try:
            metadata: Any = self.admin.list_topics(name, timeout=seconds)
        except KafkaException:
            return None
        finally:
            self.admin.poll(0)
        for broker in metadata.brokers.values():
            self.connection.settings.refuse_plaintext_to(broker.host)
        self.connection.admitted = True
        self.brokers = [(broker.host, broker.port) for broker in metadata.brokers.values()]
        return metadata.topics[name]

    def describe(self, topic: Topic) -> Any:
        for _ in self.connection.attempts("the cluster's metadata"):
            if (found := self.describe_once(topic)) is not None and self.brokers:
                return found
            time.sleep(0.1)

    def partitions(self, topic: Topic) -> int:
        name, missing_since = self.connection.name(topic), None
        for _ in self.connection.attempts(f"the topic {name}"):
            found = self.describe(topic)
            if found.error is None:
                break
            self.connection.refuse_if_denied(found.error, f"use {name}")
            if found.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                missing_since = missing_since or time.monotonic()
                if time.monotonic() - missing_since > _MISSING_AFTER_SECONDS:
                    self.connection.refuse_missing(topic)
            time.sleep(0.2)
        self.connection.note_found(topic)
        return len(found.partitions)

    def identify(self, topic: Topic) -> TopicIdentity:
        """Waits for the topic, as `partitions` does."""
        while True:
            self.partitions(topic)
            if identity := self.identify_if_present(topic):
                return identity

    def identify_if_present(self, topic: Topic) -> TopicIdentity | None:
        return self._retry(
            f"describe {self.connection.name(topic)}", lambda: self.identify_once(topic, _REQUEST_SECONDS)
        )

    def identify_once(self, topic: Topic, seconds: float = 1) -> TopicIdentity | None:
        """None if there is no such topic. Raises KafkaException if Kafka does not say."""
        name = self.connection.name(topic)
        try:
            found = self.admin.describe_topics(TopicCollection([name]), request_timeout=seconds)[
                name
            ].result()
        except KafkaException as error:
            if error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            raise
        finally:
            self.admin.poll(0)
        return TopicIdentity(str(found.topic_id), len(found.partitions))

    def ends(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        """The offset after each partition's last message."""
        return self._offsets(topic, partitions, OffsetSpec.latest())

    def starts(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        return self._offsets(topic, partitions, OffsetSpec.earliest())

    def config(self, topic: Topic) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, self.connection.name(topic))
        answers = self._ask(
            f"read the settings of {resource.name}",
            lambda: self.admin.describe_configs([resource], request_timeout=_REQUEST_SECONDS),
        )
        return {name: entry.value for name, entry in answers[resource].items()}

    def retention_seconds(self, topic: Topic) -> float | None:
        milliseconds = int(self.config(topic)["retention.ms"])
        return milliseconds / 1000 if milliseconds > 0 else None

    def committed(self, group: str, topic: Topic) -> dict[int, int]:
        request = [ConsumerGroupTopicPartitions(group)]
        answers = self._ask(
            f"describe the group {group}",
            lambda: self.admin.list_consumer_group_offsets(request, request_timeout=_REQUEST_SECONDS),
        )
        name = self.connection.name(topic)
        places = answers[group].topic_partitions
        return {at.partition: at.offset for at in places if at.topic == name and at.offset >= 0}

    def _offsets(self, topic: Topic, partitions: Iterable[int], spec: Any) -> dict[int, int]:
        name = self.connection.name(topic)
        request = {TopicPartition(name, partition): spec for partition in partitions}
        if not request:
            return {}
        answers = self._ask(
            f"describe {name}", lambda: self.admin.list_offsets(request, request_timeout=_REQUEST_SECONDS)
        )
        return {at.partition: answer.offset for at, answer in answers.items()}

    def _ask(self, doing: str, request: Callable[[], dict[Any, Future]]) -> Any:
        return self._retry(doing, lambda: {key: future.result() for key, future in request().items()})

    def _retry(self, doing: str, question: Callable[[], Any]) -> Any:
        for _ in self.connection.attempts(f"an answer, to {doing}"):
            try:
                return question()
            except KafkaException as error:
                self.connection.refuse_if_denied(error.args[0], doing)
                self.connection.note_error(error.args[0])
                self.admin.poll(0.5)
                # A client goes on trusting the leaders that it knows, and so never finds a new partition.
                self.admin = AdminClient(self.connection.config())
