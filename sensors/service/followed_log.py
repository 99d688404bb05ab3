"""A conn.log or eve.json that is still being written, through its rotations, as a sensor's source."""

import hashlib
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from redshank_core.errors import InputError
from redshank_core.flows import FlowBatch
from redshank_core.service.stop import Stop
from redshank_core.state import decode_state, encode_state
from sensors.logs import LogError
from sensors.logs.connections import Connections
from sensors.logs.joining import LoggedFacts
from sensors.records.arrivals import Arrivals
from sensors.records.normalise import narrowed, no_rows, widened
from sensors.service.bookmark import Journal
from sensors.service.companions import companions_of
from sensors.service.log_walk import LogWalk
from sensors.service.source import Condition
from sensors.settings import SensorSettings

_POLL_SECONDS = 0.3


class FollowedLog:
    """Each batch is committed to the `journal` when the next is asked for, so a restart loses no row."""

    live = True
    fingerprint: str | None = None

    def __init__(self, path: Path, settings: SensorSettings, stop: Stop) -> None:
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"{path}: cannot be followed; give the current conn.log or eve.json")
        self.name = path.name
        self.condition = Condition()
        self._path, self._stop, self._spool_bytes = path, stop, settings.spool_bytes
        key = hashlib.sha256(f"{settings.segment} {path.absolute()}".encode()).hexdigest()[:16]
        self.journal = Journal(settings.state_folder / f"bookmark-{key}.json")
        self._facts = LoggedFacts(settings.patterns)
        self._companions = companions_of(path, self._facts)
        self._walk = LogWalk(path, self.journal.bookmark, self.condition, self._facts)
        self._connections = Connections(self.condition.tally)
        if saved := self.journal.bookmark.connections:
            self._connections.restore(decode_state(saved))
        self._arrivals = Arrivals(self.condition.tally, self._connections)

    def batches(self) -> Iterator[FlowBatch]:
        if held := self.journal.bookmark.held:
            yield from self._release(narrowed(decode_state(held)["flows"]))
        try:
            while not self._stop.requested:
                yield from self._release(self._read())
        except LogError as error:
            yield from self._finish()
            raise InputError(f"{self._path}: {error}") from error
        yield from self._finish()

    def close(self) -> None:
        self._walk.close()
        for companion in self._companions:
            companion.close()

    def _read(self) -> np.ndarray:
        if (spool := self.journal.spool) and spool.bytes >= self._spool_bytes:
            began = time.time_ns()
            time.sleep(_POLL_SECONDS)
            self._arrivals.stand_still(time.time_ns() - began)
            return no_rows()
        if self._walk.caught_up:
            time.sleep(_POLL_SECONDS)
        flows = self._walk.read()
        for companion in self._companions:
            companion.read()
        self._connections.note_latest(flows)
        return flows

    def _release(self, flows: np.ndarray) -> Iterator[FlowBatch]:
        batch = self._facts.attach(self._arrivals.add(flows, time.time_ns()))
        yield batch
        self._commit(changed=bool(len(flows) or len(batch.flows)))

    def _finish(self) -> Iterator[FlowBatch]:
        yield self._facts.attach(self._arrivals.finish())
        self._commit(changed=True)

    def _commit(self, *, changed: bool) -> None:
        if changed:
            held = self._arrivals.held
            self.journal.bookmark.held = encode_state({"flows": widened(held)}) if len(held) else b""
            self.journal.bookmark.connections = encode_state(self._connections.snapshot())
        self.journal.commit()
