"""A destination's place in the alerts topic.

It is a Kafka group's offsets, which an operator can see and move. Kafka expires those after a week without a
write, and deletes them with the topic, so the status topic keeps a copy.
"""

import re
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from redshank.forward.places import Place, Places, find_places, places_message
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.topics import Topic

_REQUEST_SECONDS = 3
_METADATA = re.compile(r"v[12] recall (?P<recall>\d+)( topic (?P<topic_id>\S+))?")


class Bookmark:
    def __init__(self, cluster: Cluster, destination: str) -> None:
        self._cluster, self._connection = cluster, cluster.connection
        self._topic = self._connection.name(Topic.ALERTS)
        self._group = f"{self._connection.group}.{destination}"
        self._destination = destination
        particular = {"group.id": self._group, "enable.auto.commit": False, "on_commit": self._committed}
        self._client = Consumer(self._connection.config(particular))
        self._producer = Producer(self._connection)

    def read(self, partitions: range) -> Places | None:
        return self._read_group(partitions) or find_places(
            self._destination, self._cluster.read_all(Topic.STATUS)
        )

    def write(self, places: Places) -> None:
        """Does not wait. If it fails, the next makes up for it."""
        offsets = [
            TopicPartition(
                self._topic, number, at.offset, f"v2 recall {at.recall_from} topic {places.topic_id}"
            )
            for number, at in places.partitions.items()
        ]
        self._client.commit(offsets=offsets, asynchronous=True)
        self._client.poll(0)
        self._producer.send(places_message(self._destination, places))

    def close(self) -> None:
        """Waits for the last write."""
        self._client.close()
        self._producer.flush()

    def _read_group(self, partitions: range) -> Places | None:
        asked = [TopicPartition(self._topic, number) for number in partitions]
        for _ in self._connection.attempts(f"the offsets of {self._group}"):
            try:
                found: Any = self._client.committed(asked, _REQUEST_SECONDS)
                break
            except KafkaException as error:
                self._committed(error.args[0], None)
        places = Places(partitions={})
        for at in (each for each in found if each.offset >= 0):
            # Kafka's own tools, with which an operator may move the bookmark, write no metadata.
            noted = _METADATA.fullmatch(at.metadata or "")
            recall_from = min(int(noted["recall"]), at.offset) if noted else at.offset
            places.partitions[at.partition] = Place(offset=at.offset, recall_from=recall_from)
            places.topic_id = (noted and noted["topic_id"]) or places.topic_id
        return places if places.partitions else None

    def _committed(self, error: KafkaError | None, _: Any) -> None:
        if error:
            self._connection.refuse_if_denied(error, f"use the group {self._group}")
            self._connection.note_error(error)
