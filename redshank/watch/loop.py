"""The main thread's work: batches, changes from outside, commits and statuses, each when it is due."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from detector.operator_files import OperatorFiles
from detector.service.outside import Outside
from redshank.home_check import HomeCheck
from redshank.settings import Settings
from redshank.watch.companions import Companions
from redshank.watch.journal import Journal
from redshank.watch.memory import return_free_memory
from redshank.watch.pipeline import Pipeline, split
from redshank.watch.reading import Reading
from redshank.watch.reporting import Reporting
from redshank_core.addresses import Networks
from redshank_core.flows import END_OF_INPUT, FlowBatch
from redshank_core.kafka.local import LocalTopics, StorageError
from redshank_core.kafka.problems import FILES_REFUSED, HISTORY_FAILING
from redshank_core.service.logs import log
from redshank_core.service.running import Service
from sensors.service.counters import Counters
from sensors.service.source import FlowSource

if TYPE_CHECKING:
    from redshank.history.writer import HistoryWriter

# A commit takes about a tenth of the time at most, unless that would hold an incident back for too long.
_REST_PER_COMMIT, _LONGEST_REST_SECONDS = 9, 2
_LOOK_SECONDS, _HISTORY_SECONDS, _PRUNE_SECONDS = 0.25, 10, 3600
_FLOWS_TO_JUDGE_HOME = 1000


@dataclass
class _Chore:
    seconds: float
    work: Callable[[], object]
    done_at: float = float("-inf")


@dataclass
class Loop:
    service: Service
    settings: Settings
    source: FlowSource
    reading: Reading
    counters: Counters
    pipeline: Pipeline
    outside: Outside
    files: OperatorFiles
    notes: dict[str, str]
    topics: LocalTopics
    journal: Journal
    reporting: Reporting
    companions: Companions
    history: "HistoryWriter | None"
    # What the last commit covered, when it ended, and how long it took.
    _saved_changes: int = 0
    _saved_watermark: int = END_OF_INPUT
    _saved_at: float = field(default_factory=time.monotonic)
    _cost: float = 0

    def __post_init__(self) -> None:
        self._home = Networks(self.settings.sensor.home_net)
        self._home_check: HomeCheck | None = HomeCheck(self._home)
        self._chores = [
            _Chore(_LOOK_SECONDS, self._look_outside),
            _Chore(self.settings.monitoring.status_seconds, self.report),
            _Chore(_PRUNE_SECONDS, self.topics.prune),
            *([_Chore(_HISTORY_SECONDS, self.history.flush)] if self.history else ()),
        ]

    def read(self) -> None:
        """Until the input ends. A stop ends a live one, and leaves a file to be gone on with."""
        stop = self.service.stop
        while not (self.reading.ended or self.companions.failed):
            if stop.requested and self.source.fingerprint:
                break
            if batch := self.reading.take():
                self._take(batch)
            elif stop.overdue:
                self.pipeline.end_input()
                break
            self._do_what_is_due()
        self.commit()
        if self.history:
            self.history.flush()

    def linger(self) -> None:
        """So that the console can show what the input held."""
        self.report()
        while not (self.service.stop.requested or self.companions.failed):
            self._do_what_is_due()
            time.sleep(_LOOK_SECONDS)
        self.commit()

    def commit(self) -> None:
        if self.pipeline.changes == self._saved_changes and not self.journal.problem:
            return
        began = time.monotonic()
        self.journal.commit(self.pipeline.snapshot())
        self._saved_changes, self._saved_watermark = self.pipeline.changes, self.pipeline.watermark
        self._saved_at = time.monotonic()
        self._cost = self._saved_at - began

    def report(self, *, ended: bool = False) -> None:
        self.notes[HISTORY_FAILING] = self.history.problem if self.history else ""
        overview = self.reporting.report(
            self.notes, self.journal.problem, input_ended=ended or self.reading.ended, ended=ended
        )
        if not ended:
            self.companions.tell(overview, self.reporting.statuses)
            return_free_memory()

    def _take(self, batch: FlowBatch) -> None:
        for segment, flows in split(batch.flows, self.settings.sensor).items():
            self.counters.segments[segment].add(flows)
            # Also what the detector has had: the history knows what it holds, and may have been behind.
            if self.history:
                self.history.add(segment, self._home, FlowBatch(flows.copy(), batch.watermark))
        self._check_home(batch)
        self.pipeline.process(batch)

    def _check_home(self, batch: FlowBatch) -> None:
        if not self._home_check:
            return
        self._home_check.add(batch.flows)
        seen = sum(each.flows for each in self.counters.segments.values())
        if seen >= _FLOWS_TO_JUDGE_HOME or batch.watermark == END_OF_INPUT:
            if warning := self._home_check.warning():
                log.warning("the home networks may be wrong", reason=warning)
            self._home_check = None

    def _do_what_is_due(self) -> None:
        self.service.health.beat()
        if self.source.live and not self.source.condition.problem:
            self.service.health.beat("capture")
        if self._is_commit_due():
            self.commit()
        for chore in self._chores:
            if time.monotonic() - chore.done_at >= chore.seconds:
                # The journal reports what is wrong with the disk.
                with suppress(StorageError):
                    chore.work()
                chore.done_at = time.monotonic()

    def _is_commit_due(self) -> bool:
        rested, rest = time.monotonic() - self._saved_at, _REST_PER_COMMIT * self._cost
        if self.journal.has_news:
            return rested >= min(rest, _LONGEST_REST_SECONDS)
        # A stored capture passes faster than the wall's clock.
        passed = max(rested, abs(self.pipeline.watermark - self._saved_watermark))
        return rested >= rest and passed >= self.settings.watch.checkpoint_seconds

    def _look_outside(self) -> None:
        self.outside.poll()
        self.pipeline.follow_changes()
        if self.files.reload():
            self.notes[FILES_REFUSED] = "; ".join(self.files.problems)
