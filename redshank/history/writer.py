"""Takes flows as they come, and stores them on a thread of its own."""

import errno
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from redshank.history import part, upkeep
from redshank.history.columns import stored_table
from redshank.history.folder import Folder, part_path
from redshank.history.repeats import Marker, are_new
from redshank.history.settings import HistorySettings
from redshank_core.addresses import Networks
from redshank_core.errors import InputError
from redshank_core.features import FeatureBatch
from redshank_core.flows import SECOND, FlowBatch, concat

# Turning records into columns has a fixed cost.
_FLOWS_PER_TABLE = 16_384
# While the disk is full, so many flows wait in memory. Later ones are dropped.
MOST_WAITING = 2 * part.FULL_ROWS
_SWEEP_SECONDS, _RETRY_SECONDS = 60, 5
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_Taken = dict[tuple[str, tuple[str, ...]], list[tuple[np.ndarray, np.ndarray]]]


@dataclass
class Counts:
    stored: int = 0
    repeated: int = 0
    waiting: int = 0
    dropped: int = 0
    expired_files: int = 0


class HistoryWriter:
    """For one caller at a time. The package's docstring shows its use."""

    def __init__(self, settings: HistorySettings) -> None:
        if settings.dir is None:
            raise InputError("give the history's folder, with --history or as history.dir")
        self.counts = Counts()
        self.problem = ""
        self._settings = settings
        self.folder = Folder(settings.dir, settings.group_readable)
        self._markers: dict[str, Marker] = defaultdict(Marker)
        self._taken: _Taken = defaultdict(list)
        self._taken_flows = 0
        # These are the thread's.
        self._waiting: dict[Path, list[tuple[pa.Table, np.ndarray]]] = defaultdict(list)
        self._written: set[Path] = set()
        self._growing: set[Path] = set()
        self._swept_at = self._failed_at = float("-inf")
        try:
            with self.folder.writing():
                pass
        except OSError as error:
            if error.errno not in _NO_ROOM:
                reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
                raise InputError(f"{settings.dir}: cannot keep a history there: {reason}") from error
            self._fail(error)
        self._thread = ThreadPoolExecutor(1, "history")
        self._job: Future[None] = self._thread.submit(lambda: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, segment: str, home: Networks, batch: FlowBatch | FeatureBatch) -> None:
        marks = self._markers[segment].mark(batch.flows, batch.watermark)
        if len(marks):
            self._taken[segment, home.cidrs].append((batch.flows, marks))
            self._taken_flows += len(marks)
        if self._taken_flows >= _FLOWS_PER_TABLE:
            self._hand_over(everything=False)

    def flush(self) -> bool:
        """True if no flow waits any more. Compaction and retention go on behind it."""
        self._hand_over(everything=True)
        self._job.result()
        self._job = self._thread.submit(self._tidy, fully=False)
        return not self.counts.waiting

    def put(self, path: Path, content: bytes) -> bool:
        """Writes a small file of the caller's into the history, whole. False if it could not."""
        try:
            with self.folder.writing():
                self.folder.put(path, content)
        except (OSError, InputError) as error:
            self._fail(error)
            return False
        return True

    def close(self) -> None:
        """What still cannot be stored counts as dropped."""
        self._hand_over(everything=True)
        self._job.result()
        self._thread.shutdown()
        self._tidy(fully=True)
        self.counts.dropped += self.counts.waiting
        self.counts.waiting = 0

    def _hand_over(self, *, everything: bool) -> None:
        taken, self._taken, self._taken_flows = self._taken, defaultdict(list), 0
        self._job.result()
        self._job = self._thread.submit(self._work, taken, everything)

    def _work(self, taken: _Taken, everything: bool) -> None:
        for (segment, cidrs), pieces in taken.items():
            flows, marks = (each[0] if len(each) == 1 else concat(each) for each in zip(*pieces, strict=True))
            for first in range(0, len(flows), 2 * _FLOWS_PER_TABLE):
                rows = slice(first, first + 2 * _FLOWS_PER_TABLE)
                self._queue(segment, Networks(cidrs), flows[rows], marks[rows])
                is_due = time.monotonic() - self._failed_at > _RETRY_SECONDS
                if self.counts.waiting >= part.FULL_ROWS and is_due:
                    self._store()
        if everything:
            self._store()

    def _queue(self, segment: str, home: Networks, flows: np.ndarray, marks: np.ndarray) -> None:
        if self.counts.waiting + len(flows) > MOST_WAITING:
            self.counts.dropped += len(flows)
            return
        table, days = stored_table(flows, home), flows["end"] // (86_400 * SECOND)
        for day in np.unique(days).tolist():
            is_of_day = days == day
            piece = (table, marks) if is_of_day.all() else (table.filter(is_of_day), marks[is_of_day])
            self._waiting[self.folder.partition(str(np.datetime64(day, "D")), segment)].append(piece)
        self.counts.waiting += len(flows)

    def _store(self) -> None:
        if not self._waiting and not self.problem:
            return
        try:
            with self.folder.writing():
                for partition in sorted(self._waiting):
                    self._store_part(partition)
            self.problem = ""
        except (OSError, InputError) as error:
            self._fail(error)

    def _store_part(self, partition: Path) -> None:
        tables, pieces = zip(*self._waiting[partition], strict=True)
        parts = self.folder.parts_in(partition)
        is_new = are_new(concat(pieces), parts)
        if new := int(is_new.sum()):
            table, number = pa.concat_tables(tables), parts[-1].last + 1 if parts else 1
            table = part.by_device(table if new == len(table) else table.filter(is_new))
            self.folder.put(part_path(partition, number, number, table), part.encode(table))
            self._written.add(partition)
        del self._waiting[partition]
        self.counts.stored += new
        self.counts.repeated += len(is_new) - new
        self.counts.waiting -= len(is_new)

    def _tidy(self, *, fully: bool) -> None:
        is_sweep = fully or time.monotonic() - self._swept_at > _SWEEP_SECONDS
        if not (is_sweep or self._written):
            return
        written, self._written = self._written, set()
        self._growing |= written
        try:
            with self.folder.writing():
                if is_sweep:
                    self._swept_at = time.monotonic()
                    self.counts.expired_files += upkeep.expire(self.folder, self._settings, time.time())
                    for partition in upkeep.settled(self.folder, time.time()):
                        upkeep.compact(self.folder, partition, fully=True)
                for partition in self._growing if fully else written:
                    upkeep.compact(self.folder, partition, fully=fully)
        except (OSError, InputError) as error:
            # Compaction can wait for room, and loses nothing by it.
            if getattr(error, "errno", None) not in _NO_ROOM:
                self._fail(error)

    def _fail(self, error: OSError | InputError) -> None:
        reason = "the disk is full" if getattr(error, "errno", None) in _NO_ROOM else str(error)
        self.problem = f"the history in {self.folder.root} cannot be written: {reason}"
        self._failed_at = time.monotonic()
