"""Following the alerts topic without keeping a place, for `alerts tail` and the API."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from redshank_core.incident import Incident
from redshank_core.kafka.alerts import read_incident, without_repeats
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.settings import KafkaSettings
from redshank_core.kafka.topics import Topic


def tail_incidents(
    settings: KafkaSettings,
    warn: Callable[[str], object],
    *,
    from_start: bool,
    follow: bool,
    topic: Topic = Topic.ALERTS,
) -> Generator[Incident]:
    for record in without_repeats(_records(Cluster(Connection(settings)), topic, from_start, follow)):
        try:
            yield read_incident(record)
        except UnreadableError as error:
            warn(f"skipped offset {record.offset}: {error}")


def _records(cluster: Cluster, topic: Topic, from_start: bool, follow: bool) -> Iterator[Record]:
    with closing(Reader(cluster.connection, topic)) as reader:
        if from_start:
            yield from reader.read_all(cluster)
        else:
            reader.follow(cluster.ends(topic, range(cluster.partitions(topic))))
        while follow:
            if record := reader.poll(0.2):
                yield record
