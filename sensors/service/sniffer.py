"""A capture that another program writes to a pipe as it goes, as radio sniffers do, as a sensor's source."""

import os
import select
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from io import FileIO
from pathlib import Path

import numpy as np

from redshank_core.errors import InputError
from redshank_core.flows import FlowBatch
from redshank_core.service.logs import log
from redshank_core.service.stop import Stop
from sensors.capture.parser import CaptureError, CaptureParser
from sensors.files.inputs import STANDARD_INPUT
from sensors.service.backlog import Backlog
from sensors.service.metering import QUIET_SECONDS, TICK_DELAY, Metering
from sensors.service.source import Condition
from sensors.settings import SensorSettings

# tshark gets through so many bytes of small frames in about a second.
_READ_BYTES = 2**14
_DRAIN_SECONDS = 5


def is_pipe(interface: str) -> bool:
    """By its name, as for Wireshark: no network interface has a slash in it."""
    return interface == STANDARD_INPUT or "/" in interface


class SnifferClock:
    """A dongle may count from when it was plugged in, and drift. Its frames keep their gaps, on our clock."""

    def __init__(self, now: int) -> None:
        self._offset = 0
        self._earliest = now - TICK_DELAY

    def tick(self, now: int) -> int:
        """Nothing is waiting to be read. No later frame will be dated before the time returned."""
        self._earliest = now - TICK_DELAY
        return self._earliest

    def correct(self, times: np.ndarray, now: int) -> np.ndarray:
        latest = int(times[-1])
        if not self._earliest <= latest + self._offset <= now:
            self._offset = now - latest
        times = np.clip(times + self._offset, min(self._earliest, now), now)
        self._earliest = min(now, max(self._earliest, int(times[-1]) - TICK_DELAY))
        return times


class Sniffer:
    """Standard input ends the sensor when it ends. A named pipe waits for its next writer."""

    live = True
    fingerprint: str | None = None

    def __init__(self, path: str, settings: SensorSettings, stop: Stop) -> None:
        self._path = None if path == STANDARD_INPUT else Path(path)
        if self._path and not self._path.is_fifo():
            raise InputError(f"{path}: not a named pipe; make one with mkfifo, or give a file to --read")
        if settings.capture_filter:
            raise InputError("a capture filter does not apply to a pipe; give it to the sniffer")
        self.name = self._path.name if self._path else "stdin"
        self.condition = Condition()
        self._settings, self._stop = settings, stop
        self._backlog = Backlog(settings)
        self._clock = SnifferClock(time.time_ns())
        self._pipe, self._parser = self._open(), CaptureParser()

    @cached_property
    def _meter(self) -> Metering:
        return Metering(self._settings, self.condition)

    def hold_input(self) -> Backlog:
        self._backlog.start(self._receive)
        return self._backlog

    def batches(self) -> Iterator[FlowBatch]:
        try:
            while (self._backlog.pending or not self._stop.requested) and not self._pipe.closed:
                yield from self._step()
            deadline = time.monotonic() + _DRAIN_SECONDS
            while not self._pipe.closed and self._readable(0) and time.monotonic() < deadline:
                yield from self._step()
        except CaptureError as error:
            yield from self._meter.finish()
            raise InputError(f"{self._path or 'standard input'}: {error}") from error
        yield from self._meter.finish()

    def close(self) -> None:
        self._backlog.close()
        self._pipe.close()

    def _open(self) -> FileIO:
        if self._path is None:
            return FileIO(sys.stdin.fileno(), closefd=False)
        # Or opening would wait for a writer.
        return FileIO(os.open(self._path, os.O_RDONLY | os.O_NONBLOCK))

    def _readable(self, seconds: float) -> bool:
        return bool(select.select([self._pipe], [], [], seconds)[0])

    def _receive(self, seconds: float) -> bytes | None:
        return self._pipe.read(_READ_BYTES) if self._readable(seconds) else None

    def _step(self) -> Iterator[FlowBatch]:
        before, held = time.time_ns(), self._backlog.take()
        data = held.data if held else self._receive(QUIET_SECONDS)
        if data is None:
            yield from self._meter.tick(self._clock.tick(before))
        elif not data:
            self._hang_up()
        else:
            self._parser.space()[: len(data)] = data
            for frames in self._parser.parse(len(data)):
                came = held.time if held else time.time_ns()
                frames.rows["time"] = self._clock.correct(frames.rows["time"], came)
                yield from self._meter.add(frames)

    def _hang_up(self) -> None:
        # The pipe is opened again before it is closed, so that a next writer is never without a reader.
        with self._pipe:
            if self._path:
                self._pipe, self._parser = self._open(), CaptureParser()
                self.condition.problem = f"the sniffer has closed {self._path}"
                self.condition.restarts += 1
                log.warning("capture stopped", reason=self.condition.problem)
