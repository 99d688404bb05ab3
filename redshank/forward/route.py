"""One destination's way through the alerts topic, and its queue of health events."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing

from redshank.forward.bookmark import Bookmark, Place
from redshank.forward.courier import Courier
from redshank.forward.selection import Selection
from redshank.forward.settings import ForwardSettings
from redshank.output.events import HealthEvent
from redshank_core.kafka.alerts import read_incident, without_repeats
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.topics import Topic
from redshank_core.service.logs import log
from redshank_core.service.running import Service

_QUEUED_HEALTH_EVENTS = 1000
# Also when nothing has moved: Kafka forgets an offset that has not been written for a week.
_WRITE_BOOKMARK_SECONDS = 60


class Route:
    def __init__(self, name: str, settings: ForwardSettings, service: Service) -> None:
        self.name = name
        self._destination = settings.to[name]
        self.courier = Courier(name, self._destination, settings.max_backoff_seconds, service)
        self._selection = Selection(self._destination)
        self._stop = service.stop
        self._health_events: deque[HealthEvent] = deque(maxlen=_QUEUED_HEALTH_EVENTS)
        self._places: dict[int, Place] = {}

    def offer(self, event: HealthEvent) -> None:
        if self._selection.wants_health(event):
            self._health_events.append(event)

    def carry_health(self) -> None:
        """Has a thread of its own, because it must work while Kafka does not."""
        while not self._stop.requested:
            self.courier.beat()
            if self._health_events:
                self.courier.deliver(self._health_events.popleft())
            else:
                time.sleep(0.2)

    def carry_incidents(self, connection: Connection) -> None:
        """Deliver, then move the bookmark. A crash between the two sends that event again."""
        cluster = Cluster(connection)
        partitions = range(cluster.partitions(Topic.ALERTS))
        with (
            closing(Bookmark(connection, self.name)) as bookmark,
            closing(Reader(connection, Topic.ALERTS)) as reader,
        ):
            self._places = self._first_places(cluster, bookmark, partitions)
            bookmark.write(self._places)
            reader.follow({number: place.recall_from for number, place in self._places.items()})
            log.info("forwarding", destination=self.name)
            for record in without_repeats(self._records(reader, bookmark)):
                if not self._forward(record, bookmark):
                    break
            bookmark.write(self._places)

    def _first_places(self, cluster: Cluster, bookmark: Bookmark, partitions: range) -> dict[int, Place]:
        ends, saved = cluster.ends(Topic.ALERTS, partitions), bookmark.read(partitions)
        # All of a partition that was added since the bookmark was made is news.
        skip = not (self._destination.history or saved)
        fresh = {number: Place(end if skip else 0, 0) for number, end in ends.items()}
        # A bookmark past the end belongs to a topic that has been made anew.
        return fresh | {
            number: place if place.offset <= ends[number] else Place(0, 0) for number, place in saved.items()
        }

    def _records(self, reader: Reader, bookmark: Bookmark) -> Iterator[Record]:
        written = time.monotonic()
        while not self._stop.requested:
            if time.monotonic() - written > _WRITE_BOOKMARK_SECONDS:
                bookmark.write(self._places)
                written = time.monotonic()
            if record := reader.poll(0.2):
                yield record

    def _forward(self, record: Record, bookmark: Bookmark) -> bool:
        """False if the service stopped before it was delivered."""
        number, after = record.partition, record.offset + 1
        try:
            incident = read_incident(record)
        except UnreadableError as error:
            log.warning("skipped a message", offset=record.offset, reason=str(error))
            return True
        wanted = self._selection.wants(incident, number, record.offset)
        if after <= self._places[number].offset:
            return True
        if wanted and not self.courier.deliver(incident):
            return False
        oldest = self._selection.oldest_open(number)
        self._places[number] = Place(after, after if oldest is None else oldest)
        if wanted:
            bookmark.write(self._places)
        return True
