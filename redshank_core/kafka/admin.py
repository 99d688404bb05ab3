"""Making the topics, and checking those that exist."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import NewPartitions, NewTopic

from redshank_core.errors import InputError
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.topics import DEFAULTS, FIXED_PARTITIONS, REQUIRED, SCALED, Topic

DEFAULT_PARTITIONS = 6
REPLICAS = 3


@dataclass(frozen=True)
class TopicReport:
    name: str
    partitions: int
    replicas: int
    action: str


def ensure_topics(cluster: Cluster, partitions: int | None, replicas: int | None) -> list[TopicReport]:
    """Create what is missing, and grow the flows and features topics to `partitions`."""
    order = [*SCALED, *(topic for topic in Topic if topic not in SCALED)]
    found = {topic: _existing_partitions(cluster, topic) for topic in order}
    present = max(found[topic] for topic in SCALED)
    if partitions and partitions < present:
        raise InputError(f"the topics have {present} partitions, and Kafka cannot take any away")
    scaled = partitions or present or DEFAULT_PARTITIONS
    reports = []
    for topic in order:
        name = cluster.connection.name(topic)
        wanted = scaled if topic in SCALED else found[topic] or FIXED_PARTITIONS.get(topic, 1)
        if not found[topic]:
            _create(cluster, topic, wanted, replicas or min(REPLICAS, len(cluster.brokers)))
        elif found[topic] < wanted:
            _finish(cluster.admin.create_partitions([NewPartitions(name, wanted)])[name], f"grow {name}")
        for _ in cluster.connection.attempts(f"the partitions of {name}"):
            described = cluster.describe(topic).partitions
            if len(described) >= wanted and all(part.leader >= 0 for part in described.values()):
                break
            time.sleep(0.05)
        check_topic(cluster, topic)
        action = "created" if not found[topic] else "grown" if found[topic] < wanted else "ok"
        reports.append(TopicReport(name, len(described), len(described[0].replicas), action))
    return reports


def check_topic(cluster: Cluster, topic: Topic) -> None:
    actual = cluster.config(topic) if REQUIRED[topic] else {}
    for key, value in REQUIRED[topic].items():
        if actual.get(key) != value:
            name = cluster.connection.name(topic)
            raise InputError(f"the topic {name} has {key}={actual.get(key)}; it needs {key}={value}")


def _existing_partitions(cluster: Cluster, topic: Topic) -> int:
    described = cluster.describe(topic)
    if described.error:
        cluster.connection.refuse_if_denied(described.error, f"describe {described.topic}")
    return len(described.partitions)


def _create(cluster: Cluster, topic: Topic, partitions: int, replicas: int) -> None:
    name = cluster.connection.name(topic)
    # With three copies, a write that two have survives the loss of either, and one broker may be away.
    config = DEFAULTS[topic] | REQUIRED[topic] | {"min.insync.replicas": "2" if replicas >= 3 else "1"}
    request = NewTopic(name, partitions, replicas, config=config)
    _finish(cluster.admin.create_topics([request])[name], f"create {name}")


def _finish(future: Future[Any], doing: str) -> None:
    try:
        future.result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
            raise InputError(f"cannot {doing}: {error.args[0].str()}") from error
