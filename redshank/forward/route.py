"""One destination's way through the alerts topic, and its queue of health events."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

from redshank.forward.dispatcher import Dispatcher
from redshank.forward.places import Place, Places, PlaceStore
from redshank.forward.selection import Selection
from redshank.forward.settings import ForwardSettings
from redshank.output.events import HealthEvent
from redshank_core.kafka.alerts import read_incident, without_repeats
from redshank_core.kafka.losses import noted_losses
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.replacement import is_replaced, report_replaced
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.transport import Subscriber, Transport
from redshank_core.service.logs import log
from redshank_core.service.running import Service

_QUEUED_HEALTH_EVENTS = 1000
# Also when nothing has been sent, so that the group's offsets last and show the true lag.
_WRITE_BOOKMARK_SECONDS = 60


class Route:
    def __init__(self, name: str, settings: ForwardSettings, service: Service) -> None:
        self.name = name
        self._destination = settings.to[name]
        self.dispatcher = Dispatcher(name, self._destination, settings.max_backoff_seconds, service)
        self._selection = Selection(self._destination)
        self._folder = settings.folder
        self._stop = service.stop
        self._health_events: deque[HealthEvent] = deque(maxlen=_QUEUED_HEALTH_EVENTS)
        self._places: dict[int, Place] = {}

    def offer(self, event: HealthEvent) -> None:
        if self._selection.wants_health(event):
            self._health_events.append(event)

    def has_reached(self, ends: Mapping[int, int]) -> bool:
        """Whether all before these offsets has been delivered."""
        return all(self._places.get(number, Place()).offset >= end for number, end in ends.items())

    def carry_health(self) -> None:
        """Has a thread of its own, because it must work while Kafka does not."""
        while not self._stop.requested:
            self.dispatcher.beat()
            if self._health_events:
                self.dispatcher.deliver(self._health_events.popleft())
            else:
                time.sleep(0.2)

    def carry_incidents(self, cluster: Transport, bookmark: PlaceStore) -> None:
        """Deliver, then move the bookmark. A crash between the two sends that event again."""
        with closing(bookmark):
            first = self._first_places(cluster, bookmark)
            self._places = first.partitions
            recalled = {number: place.recall_from for number, place in self._places.items()}
            subscription = cluster.subscribe(Topic.ALERTS, first.topic_id, recalled, self._start_anew)

            def save() -> None:
                places = dict.fromkeys(subscription.positions, Place()) | self._places
                bookmark.write(Places(topic_id=subscription.topic_id, partitions=places))

            with closing(subscription):
                save()
                log.info("forwarding", destination=self.name)
                while not self._stop.requested:
                    for record in without_repeats(self._records(subscription, save)):
                        if not self._forward(record, save):
                            break
                    save()

    def _first_places(self, cluster: Transport, bookmark: PlaceStore) -> Places:
        topic_id, count = cluster.identify(Topic.ALERTS)
        ends, saved = cluster.ends(Topic.ALERTS, range(count)), bookmark.read(range(count))
        ran_before = not self._destination.history and self._note_start(cluster.topic_prefix)
        if saved:
            offsets = {number: place.offset for number, place in saved.partitions.items()}
            replaced = is_replaced(saved.topic_id, offsets, topic_id, ends)
            places = {} if replaced else saved.partitions
            for number, start in cluster.starts(Topic.ALERTS, places).items():
                noted_losses["expired"] += max(start - places[number].offset, 0)
        else:
            replaced, skip = ran_before, not (self._destination.history or ran_before)
            places = {number: Place(offset=end) for number, end in ends.items()} if skip else {}
        if replaced:
            report_replaced(cluster.name(Topic.ALERTS), destination=self.name)
        return Places(topic_id=topic_id, partitions=places)

    def _note_start(self, topic_prefix: str) -> bool:
        """Whether it has run before. On a rebuilt cluster, nothing but this file can tell."""
        path = self._folder / f"{topic_prefix}.{self.name}"
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            ran_before = path.exists()
            path.touch()
        except OSError as error:
            log.warning("forward.state_dir cannot be written", path=str(path), reason=error.strerror)
            return False
        return ran_before

    def _start_anew(self) -> None:
        self._places = {}
        self._selection.forget_offsets()

    def _records(self, subscription: Subscriber, save: Callable[[], None]) -> Iterator[Record]:
        """Until the service stops, or the topic is made anew."""
        written, topic_id = time.monotonic(), subscription.topic_id
        while not self._stop.requested and subscription.topic_id == topic_id:
            if time.monotonic() - written > _WRITE_BOOKMARK_SECONDS:
                save()
                written = time.monotonic()
            if record := subscription.poll(0.2):
                yield record

    def _forward(self, record: Record, save: Callable[[], None]) -> bool:
        """False if the service stopped before it was delivered."""
        number, after = record.partition, record.offset + 1
        try:
            incident = read_incident(record)
        except UnreadableError as error:
            noted_losses["skipped"] += 1
            log.warning("skipped a message", offset=record.offset, reason=str(error))
            return True
        wanted = self._selection.wants(incident, number, record.offset)
        if after <= self._places.get(number, Place()).offset:
            return True
        if wanted and not self.dispatcher.deliver(incident):
            return False
        oldest = self._selection.oldest_open(number)
        self._places[number] = Place(offset=after, recall_from=after if oldest is None else oldest)
        if wanted:
            save()
        return True
