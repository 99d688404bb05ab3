"""Carrying what `watch` has learnt over to Kafka."""

from collections.abc import Iterator
from contextlib import closing

from redshank.watch.journal import read_checkpoint
from redshank_core.errors import InputError
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.local import LocalTopics
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.worker.checkpoint_store import CheckpointStore
from redshank_core.kafka.worker.entries import Checkpoint, SavedSegment
from redshank_core.kafka.worker.guard import TopicGuard
from redshank_core.kafka.worker.ledger import Ledger
from redshank_core.phrases import count
from redshank_core.state import State

# The state is saved as that of a partition that the features topic lacks. The first detector to meet such a
# segment takes it over, as it does after the topic was made anew with fewer partitions.
_FIRST_SPARE_PARTITION = 1_000_000


def migrate(local: LocalTopics, cluster: Cluster) -> Iterator[str]:
    """Says what it has done, step by step. Doing it again adds only what is missing."""
    try:
        state = read_checkpoint(local)
    except InputError as error:
        raise InputError(f"the saved state cannot be read: {error}") from error
    for topic, noun in ((Topic.FEEDBACK, "feedback action"), (Topic.MODELS, "model message")):
        known = {(record.key, hash(record.value)) for record in cluster.read_all(topic)}
        new = [each for each in local.read_all(topic) if (each.key, hash(each.value)) not in known]
        cluster.send(Outgoing(topic, each.key, each.value, partition=0) for each in new)
        yield f"Copied {count(len(new), noun)}."
    yield from _save_segments(state["segments"] if state else {}, cluster)


def _save_segments(segments: dict[str, State], cluster: Cluster) -> Iterator[str]:
    connection = cluster.connection
    # Whose state it is.
    connection.role = "detector"
    producer = Producer(connection)
    with (
        closing(Ledger(TopicGuard(cluster, Topic.STATE), producer, discard_unreadable=False)) as ledger,
        closing(Reader(connection, Topic.STATE)) as reader,
    ):
        for name, state in segments.items():
            ledger.read_to_end()
            if ledger.placement(name):
                yield f"Left segment {name} as it is: Kafka has state for it already."
                continue
            number = max([_FIRST_SPARE_PARTITION, *(each + 1 for each in ledger.epochs)])
            store = CheckpointStore(ledger, producer, reader, number)
            blank = Checkpoint(partition=number, epoch=-1, offset=0)
            claimed = store.claim("watch", cluster.identify(Topic.FEATURES).id, blank.model_copy)
            blob, parts = store.pack(name, state)
            saved = {name: SavedSegment(moves=0, blob=blob, heard=0)}
            store.save(claimed.model_copy(update={"segments": saved}), {blob.name: parts}, [])
            yield f"Saved the baselines of segment {name}. Start its sensor with --segment {name}."
