"""The retrainer's process."""

import functools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from prometheus_client import Counter

from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action
from redshank_core.feedback.topic import FeedbackLog
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.overview import read_statuses
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.status import SegmentStatus, Status, worker_messages
from redshank_core.model.bundle import Bundle
from redshank_core.rollout.publisher import Publisher
from redshank_core.rollout.reports import RETRAINING
from redshank_core.service.logs import log
from redshank_core.service.running import Service
from trainer.data.rows import Rows
from trainer.service.attempt import Outcome, attempt
from trainer.service.delivery import deliver, running_model, trust_advice
from trainer.service.promotion import next_stage
from trainer.service.reservoir import SAMPLES, Reservoir
from trainer.service.sampler import Sampler
from trainer.service.schedule import Schedule
from trainer.service.settings import RetrainerSettings
from trainer.service.site import read_site

Result = TypeVar("Result")
_REPORTS_PER_LOOK = 4
_RUNS = Counter("redshank_retrainings", "Runs, by how they ended.", ["outcome"])


class _StoppedError(Exception):
    pass


class Retrainer:
    def __init__(
        self,
        service: Service,
        cluster: Cluster,
        publisher: Publisher,
        folder: Path,
        settings: RetrainerSettings,
        train: Callable[..., Bundle],
    ) -> None:
        """`train` is an attempt's, and also takes a `progress` that it calls at every step."""
        self._service, self._publisher, self._settings, self._train = service, publisher, settings, train
        self._cluster = cluster
        self._reservoir = Reservoir(folder / SAMPLES, settings.max_rows, settings.keep_seconds)
        self._schedule_path = folder / "schedule.json"
        self._schedule = Schedule.load(self._schedule_path, time.time())
        self._sampler = Sampler(self._cluster, self._reservoir)
        self._feedback = FeedbackLog(self._cluster)
        self._producer = Producer(self._cluster.connection)
        self._doing, self._reported_at = "", float("-inf")

    def run(self, read_base: Callable[[], Rows | None], *, once: bool) -> bool:
        """Until it is told to stop; or for one run, and then says whether that published a version."""
        published = False
        with suppress(_StoppedError):
            base = self._beside_sampling("reading the base data", read_base)
            self._service.announce(name=self._service.name, base_rows=len(base or ()))
            while True:
                published = self._look(base, "asked for on the command line" if once else None)
                if once:
                    break
                until = time.monotonic() + _REPORTS_PER_LOOK * self._service.settings.status_seconds
                self._sample_until(lambda: time.monotonic() > until)  # noqa: B023
        self._sampler.save()
        self._report(ended=True)
        self._producer.flush()
        return published

    def _look(self, base: Rows | None, reason: str | None) -> bool:
        # In this order, so that all which came before a request is in the reservoir when it is served.
        self._feedback.read_to_end()
        self._sampler.features.note_end()
        self._sample_until(lambda: self._sampler.features.caught_up)
        statuses, feedback = read_statuses(self._cluster), self._feedback.actions()
        segments = [each for each in statuses if isinstance(each, SegmentStatus)]
        clocks = {
            each.name: min(clock, each.packet_time or clock)
            for each in segments
            if (clock := self._reservoir.clocks.get(each.name))
        }
        self._publisher.catalogue.read_to_end()
        self._promote(statuses)
        self._schedule.note_drift(segments)
        outcome = None
        if reason := reason or self._schedule.reason(time.time(), feedback, clocks, self._settings):
            log.info("retraining", reason=reason)
            try:
                outcome, sentences = self._retrain(base, feedback)
            except (InputError, RuntimeError) as error:  # torch raises the second
                outcome, sentences = Outcome.FAILED, [str(error)]
            detail = " ".join(map(str.strip, sentences))
            _RUNS.labels(outcome).inc()
            (log.error if outcome in (Outcome.REJECTED, Outcome.FAILED) else log.info)(
                "retrained", outcome=outcome, detail=detail
            )
            learnt = [] if outcome is Outcome.FAILED else self._schedule.ripe(clocks, self._settings)
            self._schedule.finish(time.time(), feedback, f"{outcome}: {detail}", learnt)
        self._schedule.save(self._schedule_path)
        return outcome is Outcome.PUBLISHED

    def _retrain(self, base: Rows | None, feedback: list[Action]) -> tuple[Outcome, list[str]]:
        self._sampler.save()
        publisher, settings = self._publisher, self._settings
        current = running_model(publisher)
        site = read_site(self._cluster, self._reservoir, feedback, settings, self._service.health.beat)
        train = functools.partial(self._train, progress=self._step)
        run = (site, base, feedback, current, publisher.first_ancestor(current), settings, train)
        made = self._beside_sampling("training", lambda: attempt(*run))
        if not made.candidate:
            return made.outcome, made.sentences
        # A trial lasts a day, and so does the pause between runs on drift. One that has just passed goes on.
        delivered = deliver(publisher, made.candidate, made.sentences, self._promote)
        return made.outcome, [*made.sentences, delivered, *trust_advice(publisher)]

    def _promote(self, statuses: list[Status]) -> None:
        order = self._publisher.catalogue.order if self._settings.auto_promote else None
        if order and (step := next_stage(order, statuses, self._settings.canary_segments)):
            try:
                given = self._publisher.promote(str(order.candidate), *step, automatic=True)
                log.info("promoted", order=given.describe())
            except InputError as error:
                log.warning("not promoted", reason=str(error))

    def _beside_sampling(self, doing: str, work: Callable[[], Result]) -> Result:
        self._doing = doing
        try:
            with ThreadPoolExecutor(1, "training") as thread:
                future = thread.submit(work)
                self._sample_until(future.done)
                return future.result()
        finally:
            self._doing = ""

    def _step(self, *_: object) -> None:
        if self._service.stop.requested:
            raise _StoppedError

    def _sample_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._step()
            self._service.health.beat()
            self._sampler.read_for(0.2)
            if time.monotonic() - self._reported_at > self._service.settings.status_seconds:
                self._report()

    def _report(self, *, ended: bool = False) -> None:
        notes = {RETRAINING: self._doing or self._schedule.outcome}
        self._producer.send_all(worker_messages(self._service, ended=ended, notes=notes))
        self._reported_at = time.monotonic()
