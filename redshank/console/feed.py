"""Copies the topics into the database, and keeps up with the models topic."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TypeVar

from redshank.console.database import Database
from redshank.console.devices import Json
from redshank.console.settings import ConsoleSettings
from redshank_core.errors import InputError
from redshank_core.feedback.actions import read_action
from redshank_core.kafka.alerts import cause_of, read_incident
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Subscriber, Transport
from redshank_core.rollout.catalogue import Catalogue
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.summary import open_catalogue
from redshank_core.service.logs import log
from redshank_core.service.running import Service

# Feedback comes first, so that a new database seldom has to review an incident twice.
_TOPICS = (Topic.FEEDBACK, Topic.ALERTS, Topic.SUPPRESSED)
_BATCH = 1000
_PRUNE_SECONDS = 60
_ORDERS_SHOWN = 20
Item = TypeVar("Item")


class Feed:
    def __init__(
        self, service: Service, database: Database, settings: ConsoleSettings, models: ModelSettings
    ) -> None:
        self._service, self._database, self._settings, self._models = service, database, settings, models
        self.catching_up = True
        # None until the topic has been read.
        self.models: Json | None = None

    def run(self, cluster: Transport) -> None:
        with ExitStack() as stack:
            readers = {
                topic: stack.enter_context(closing(cluster.subscribe(topic, *self._database.place(topic))))
                for topic in _TOPICS
            }
            catalogue = stack.enter_context(closing(open_catalogue(cluster, self._models)))
            pruned = float("-inf")
            while not self._service.stop.requested:
                self._service.health.beat("feed")
                catalogue.read_arrived()
                self.models = self._describe(catalogue)
                taken = sum(self._take(topic, reader) for topic, reader in readers.items())
                self.catching_up = not all(reader.caught_up for reader in readers.values())
                if time.monotonic() - pruned > _PRUNE_SECONDS:
                    self._database.prune(self._oldest_kept, self._settings.max_incidents)
                    pruned = time.monotonic()
                if not taken:
                    time.sleep(0.2)

    @property
    def _oldest_kept(self) -> float:
        return time.time() - self._settings.retention_days * 86_400

    def _take(self, topic: Topic, reader: Subscriber) -> int:
        records: list[Record] = []
        while len(records) < _BATCH and (record := reader.poll(0)):
            records.append(record)
        if not records:
            return 0
        if topic is Topic.FEEDBACK:
            self._database.add_actions(_readable(records, lambda record: read_action(record.value or b"")))
        else:
            alerts = list(_readable(records, lambda record: (read_incident(record), record)))
            self._database.add_incidents((incident, record.time) for incident, record in alerts)
            self._database.add_causes((each, cause) for each, record in alerts if (cause := cause_of(record)))
        self._database.note_place(topic, reader.topic_id, reader.positions)
        return len(records)

    def _describe(self, catalogue: Catalogue) -> Json:
        shown = {"version", "by", "time", "note", "metrics", "lineage"}
        return {
            "verified": bool(self._models.trusted_keys),
            "releases": [
                each.model_dump(mode="json", include=shown) for each in reversed(catalogue.releases.values())
            ],
            "orders": [
                order.model_dump(mode="json") | {"current": order.current, "text": order.describe()}
                for order in catalogue.orders[: -_ORDERS_SHOWN - 1 : -1]
            ],
            "refusals": list(catalogue.refusals),
        }


def _readable(records: list[Record], read: Callable[[Record], Item]) -> Iterator[Item]:
    for record in records:
        try:
            yield read(record)
        except (UnreadableError, InputError) as error:
            log.warning("skipped a message", offset=record.offset, reason=str(error))
