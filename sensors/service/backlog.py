"""Input that arrives before the sensor can work on it, as while a first start compiles."""

import os
import struct
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import IO, NamedTuple

from redshank_core.service.logs import log
from sensors.settings import SensorSettings

MEMORY_BYTES = 4 * 2**20
# When it came, and its length.
_RECORD = struct.Struct("<qI")
_WAIT_SECONDS = 0.1


class Arrival(NamedTuple):
    time: int
    data: bytes


class Backlog:
    """A thread takes input off a pipe or a socket until the reader has caught up with it.

    The first few megabytes stay in memory. The rest goes to a file that has no name, and so ends with the
    process. When that is as large as the spool may be, the thread ends, and the kernel's buffer takes over.
    """

    def __init__(self, settings: SensorSettings) -> None:
        self._folder, self._max_bytes = settings.state_folder, settings.spool_bytes
        self._thread: threading.Thread | None = None
        self._caught_up = threading.Event()
        self._received = threading.Event()
        self._memory: deque[Arrival] = deque()
        self._file: IO[bytes] | None = None
        self._written = self._read = 0
        # What had been received when the file took no more.
        self._last: Arrival | None = None

    def start(self, receive: Callable[[float], bytes | None]) -> None:
        """`receive` gives None if nothing came for so many seconds, and no bytes at the input's end."""
        self._thread = threading.Thread(target=self._hold, args=(receive,), name="backlog", daemon=True)
        self._thread.start()

    @property
    def pending(self) -> bool:
        return self._thread is not None

    def has_input(self, seconds: float) -> bool:
        """Whether any has come, or comes within so long."""
        return self._received.wait(seconds)

    def take(self) -> Arrival | None:
        """The oldest. From the first None on, the input is the caller's to read."""
        if self._thread is None:
            return None
        if arrival := self._next():
            return arrival
        self._end_thread()
        if arrival := self._next():
            return arrival
        arrival = self._last
        self.close()
        return arrival

    def close(self) -> None:
        self._end_thread()
        if self._file:
            self._file.close()
        self._thread = self._file = self._last = None

    def _end_thread(self) -> None:
        self._caught_up.set()
        if self._thread:
            self._thread.join()

    def _next(self) -> Arrival | None:
        # Asked first: once the file has anything, nothing more is added to memory.
        in_file = self._read < self._written
        if self._memory:
            return self._memory.popleft()
        if not (in_file and self._file):
            return None
        came, size = _RECORD.unpack(os.pread(self._file.fileno(), _RECORD.size, self._read))
        data = os.pread(self._file.fileno(), size, self._read + _RECORD.size)
        self._read += _RECORD.size + size
        return Arrival(came, data)

    def _hold(self, receive: Callable[[float], bytes | None]) -> None:
        memory_bytes = 0
        while not self._caught_up.is_set():
            if (data := receive(_WAIT_SECONDS)) is None:
                continue
            arrival = Arrival(time.time_ns(), data)
            self._received.set()
            # Python's own objects outweigh a small datagram.
            memory_bytes += len(data) + 200
            if memory_bytes <= MEMORY_BYTES:
                self._memory.append(arrival)
            elif reason := self._write(arrival):
                log.warning("no more input can be held until the sensor is ready", reason=reason)
                self._last = arrival
                return
            if not data:
                return

    def _write(self, arrival: Arrival) -> str | None:
        """Returns the reason if it cannot."""
        record = _RECORD.pack(arrival.time, len(arrival.data)) + arrival.data
        if self._written + len(record) > self._max_bytes:
            return "it has reached sensor.spool_mib"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            if self._file.write(record) < len(record):
                return "the disk is full"
        except OSError as error:
            return str(error)
        self._written += len(record)
        return None
