"""The features topic into a history."""

import time
from contextlib import closing
from dataclasses import asdict
from typing import Literal

from prometheus_client import Counter, Gauge
from pydantic import BaseModel, NonNegativeInt, ValidationError

from redshank.history.settings import HistorySettings
from redshank.history.writer import HistoryWriter
from redshank_core.flows import END_OF_INPUT, FlowBatch, no_flows
from redshank_core.kafka.batches import decode_features
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.gaps import is_repeat
from redshank_core.kafka.losses import noted_losses
from redshank_core.kafka.problems import HISTORY_FAILING
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.sequence import Sequence
from redshank_core.kafka.status import worker_messages
from redshank_core.kafka.subscription import Subscription
from redshank_core.kafka.topics import Topic
from redshank_core.service.logs import log
from redshank_core.service.running import Service

_POLL_SECONDS = 0.2
_FLOWS = Counter("redshank_history_flows", "Flows that were stored, or known already.", ["outcome"])
_FAILING = Gauge("redshank_history_failing", "1 while the history cannot be written.")
_LAG = Gauge("redshank_history_lag_seconds", "The age of the message that the historian has reached.")


class Place(BaseModel):
    """It lies in the history, so one that is restored or emptied is filled from what Kafka still has."""

    version: Literal[1] = 1
    topic_id: str | None = None
    offsets: dict[int, NonNegativeInt] = {}
    # Each segment's stream, and which of its messages have come.
    streams: dict[str, tuple[str, Sequence]] = {}


class Historian:
    """Flows are stored, then the place. After a crash between the two, they are read again and known."""

    def __init__(self, service: Service, cluster: Cluster, settings: HistorySettings) -> None:
        self._service, self._settings = service, settings
        self._writer = HistoryWriter(settings)
        self._path = self._writer.folder.root / f"_place-{cluster.connection.settings.topic_prefix}.json"
        self._place = self._load()
        self._saved = ""
        self._features = Subscription(
            cluster, Topic.FEATURES, self._place.topic_id, self._place.offsets, self._forget
        )
        self._producer = Producer(cluster.connection)
        self._counted = {"stored": 0, "repeated": 0}
        self._problem = ""

    def run(self) -> None:
        service = self._service
        service.announce(name=service.name, history=str(self._writer.folder.root))
        flushed_at, reported_at = time.monotonic(), float("-inf")
        with closing(self._features), self._writer:
            while not service.stop.requested:
                service.health.beat()
                self._read()
                if time.monotonic() - flushed_at >= self._settings.flush_seconds:
                    self._commit()
                    flushed_at = time.monotonic()
                if time.monotonic() - reported_at >= service.settings.status_seconds:
                    self._report()
                    reported_at = time.monotonic()
            self._commit()
        self._report(ended=True)
        self._producer.flush()

    def _read(self) -> None:
        if self._writer.problem:
            # The backlog is safe with Kafka.
            time.sleep(_POLL_SECONDS)
        elif record := self._features.poll(_POLL_SECONDS):
            _LAG.set(max(time.time() - record.time, 0))
            self._take(record)
        else:
            _LAG.set(0)

    def _take(self, record: Record) -> None:
        if expired := max(record.offset - self._place.offsets.get(record.partition, record.offset), 0):
            noted_losses["expired"] += expired
        self._place.offsets[record.partition] = record.offset + 1
        try:
            batch = decode_features(record.value)
        except UnreadableError as error:
            noted_losses["unstored"] += 1
            log.warning(
                "skipped a message", partition=record.partition, offset=record.offset, reason=str(error)
            )
            return
        header = batch.header
        boot, sequence = self._place.streams.get(header.segment, ("", Sequence()))
        if boot != header.boot:
            self._writer.add(header.segment, header.home, FlowBatch(no_flows(), END_OF_INPUT))
            sequence = Sequence(header.sequence)
            self._place.streams[header.segment] = header.boot, sequence
        if not is_repeat(sequence, header.sequence):
            sequence.take(header.sequence)
            self._writer.add(header.segment, header.home, FlowBatch(batch.flows, header.watermark))

    def _commit(self) -> None:
        self._place.topic_id = self._features.topic_id
        place = self._place.model_dump_json()
        if self._writer.flush() and place != self._saved and self._writer.put(self._path, place.encode()):
            self._saved = place

    def _load(self) -> Place:
        try:
            return Place.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            pass
        except ValidationError:
            log.warning("cannot read the saved place; reading the whole topic again", file=str(self._path))
        return Place()

    def _forget(self) -> None:
        self._place.offsets.clear()
        self._place.streams.clear()

    def _report(self, *, ended: bool = False) -> None:
        counts, problem = asdict(self._writer.counts), self._writer.problem
        for outcome, before in self._counted.items():
            _FLOWS.labels(outcome).inc(counts[outcome] - before)
            self._counted[outcome] = counts[outcome]
        _FAILING.set(bool(problem))
        if problem != self._problem:
            if problem:
                log.error("cannot store", reason=problem)
            else:
                log.info("storing again")
            self._problem = problem
        counters = self._counted | {"expired_files": counts["expired_files"]}
        notes = {HISTORY_FAILING: problem} if problem else {}
        self._producer.send_all(worker_messages(self._service, ended=ended, counters=counters, notes=notes))
