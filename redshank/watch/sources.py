"""Where `watch` gets its flows: the sensor's own sources, and a pipe that may fall silent."""

import io
import select
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from redshank_core.errors import InputError
from redshank_core.flows import SECOND, FlowBatch
from redshank_core.service.stop import Stop
from sensors.files.inputs import STANDARD_INPUT
from sensors.replay import Replay
from sensors.service.metering import QUIET_SECONDS, TICK_DELAY
from sensors.service.source import Condition
from sensors.settings import SensorSettings

# Packets that were stamped this near to their arrival are being captured as they come.
_FRESH = 5 * SECOND
# Any other writer may merely have paused in a stored capture, and its packets are to keep their own time.
_PATIENCE = 3 * SECOND
# A packet that comes later than this is merely out of order, up to the meter's tolerance.
_IN_FLIGHT = SECOND // 4
_DRAIN_SECONDS = 3


def is_stream(path: str) -> bool:
    with suppress(OSError):
        return path == STANDARD_INPUT or stat.S_ISFIFO(Path(path).stat().st_mode)
    return False


class PipeSource:
    """Reads whatever `scan` reads, with the packets' own times. A silence moves their clock on.

    The reader is blocked during a silence, so the flows that it releases go to `deliver`.
    """

    live = False
    fingerprint: str | None = None

    def __init__(
        self, paths: list[str], settings: SensorSettings, stop: Stop, deliver: Callable[[FlowBatch], None]
    ) -> None:
        self.name = "stdin" if paths[0] == STANDARD_INPUT else Path(paths[0]).name
        self.condition = Condition()
        self.replay: Replay | None = None
        self._paths, self._settings, self._stop, self._deliver = paths, settings, stop, deliver

    def batches(self) -> Iterator[FlowBatch]:
        try:
            # Only now, as it waits for the first bytes.
            self.replay = Replay(self._paths, self._settings, self._settings.vlan_segments, pipes=self._wrap)
            self.condition.tally = self.replay.tally
            yield from self.replay.batches()
        except InputError:
            # It is no fault to be stopped before anything has come.
            if not self._stop.requested or self.condition.tally.flows:
                raise

    def _wrap(self, pipe: BinaryIO) -> BinaryIO:
        return io.BufferedReader(_Attended(pipe, self._stop, self._tick))

    def _tick(self, heard: int) -> None:
        if not (self.replay and (latest := self.replay.latest_stamp)):
            return
        silence = time.time_ns() - heard
        if silence > (TICK_DELAY if abs(heard - latest) < _FRESH else _PATIENCE):
            for batch in self.replay.tick(latest + silence - _IN_FLIGHT):
                self._deliver(batch)


class _Attended(io.RawIOBase):
    """A pipe that ends at a stop. While it waits, `in_silence` hears when it last had bytes."""

    def __init__(self, pipe: BinaryIO, stop: Stop, in_silence: Callable[[int], None]) -> None:
        self._pipe, self._stop, self._in_silence = pipe, stop, in_silence
        self._raw = io.FileIO(pipe.fileno(), closefd=False)
        self._heard = time.time_ns()
        self._deadline: float | None = None

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not select.select([self._raw], [], [], QUIET_SECONDS)[0]:
            if self._stop.requested:
                return 0
            self._in_silence(self._heard)
        if self._stop.requested:
            self._deadline = self._deadline or time.monotonic() + _DRAIN_SECONDS
            if time.monotonic() > self._deadline:
                return 0
        self._heard = time.time_ns()
        return self._raw.readinto(buffer) or 0

    def close(self) -> None:
        self._pipe.close()
        super().close()
