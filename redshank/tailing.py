"""Following the alerts topic without keeping a place, for `alerts tail` and the API."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from redshank_core.incident import Incident
from redshank_core.kafka.alerts import read_incident, without_repeats
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Subscriber, Transport


def tail_incidents(
    cluster: Transport,
    warn: Callable[[str], object],
    *,
    from_start: bool,
    follow: bool,
    topic: Topic = Topic.ALERTS,
) -> Generator[Incident]:
    topic_id, partitions = cluster.identify(topic)
    offsets = {} if from_start else cluster.ends(topic, range(partitions))
    notice = f"{cluster.name(topic)} was made anew; reading it from its beginning"
    with closing(cluster.subscribe(topic, topic_id, offsets, lambda: warn(notice))) as subscription:
        for record in without_repeats(_records(subscription, follow)):
            try:
                yield read_incident(record)
            except UnreadableError as error:
                warn(f"skipped offset {record.offset}: {error}")


def _records(subscription: Subscriber, follow: bool) -> Iterator[Record]:
    yield from subscription.until_end()
    while follow:
        if record := subscription.poll(0.2):
            yield record
