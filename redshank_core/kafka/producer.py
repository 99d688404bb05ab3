"""Sending messages. One is safe only when `flush` has returned."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import confluent_kafka

from redshank_core.errors import InputError
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.records import Outgoing

PRODUCER_CONFIG = {
    "enable.idempotence": True,
    # The partitioner of Java's client and of aiokafka. librdkafka's default is another.
    "partitioner": "murmur2_random",
    "linger.ms": 2,
    "message.max.bytes": 2**21,
    "queue.buffering.max.kbytes": 16 * 1024,
}


@dataclass
class Receipt:
    """Where a message landed, once it has."""

    partition: int = -1
    offset: int = -1


class Producer:
    """Keeps each partition's order and retries without end. A full queue blocks, and so slows its caller."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._client = confluent_kafka.Producer(
            connection.config(PRODUCER_CONFIG | {"message.timeout.ms": 0})
        )
        self._failure = ""

    def send(self, message: Outgoing) -> Receipt:
        receipt, topic = Receipt(), self._connection.name(message.topic)

        def report(error: Any, sent: Any) -> None:
            if error:
                self._failure = self._failure or f"Kafka refused a message for {topic}: {error.str()}"
            else:
                receipt.partition, receipt.offset = sent.partition(), sent.offset()

        partition = -1 if message.partition is None else message.partition
        headers: Any = list(message.headers.items())
        for _ in self._connection.attempts(f"room to write to {topic}"):
            try:
                self._client.produce(topic, message.value, message.key, partition, report, headers=headers)
                break
            except BufferError:
                self._client.poll(0.2)
            except confluent_kafka.KafkaException as error:
                if error.args[0].code() != confluent_kafka.KafkaError._UNKNOWN_PARTITION:
                    raise InputError(f"cannot write to {topic}: {error.args[0].str()}") from error
                # It has been added since the client last asked.
                self._connection.note_error(error.args[0])
                with suppress(confluent_kafka.KafkaException):
                    self._client.list_topics(topic, timeout=1)
                self._client.poll(0.2)
        self._client.poll(0)
        self._raise_failure()
        return receipt

    def send_all(self, messages: Iterable[Outgoing]) -> None:
        for message in messages:
            self.send(message)

    def flush(self) -> None:
        for _ in self._connection.attempts("the acknowledgement of what was written"):
            if not self._client.flush(0.5):
                break
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise InputError(self._failure)
