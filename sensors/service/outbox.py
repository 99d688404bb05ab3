"""Batches that Kafka has not yet acknowledged, oldest first. One thread adds and another takes."""

import threading
import time
from collections import deque
from itertools import islice

from sensors.service.spool import Parcel, Spool, groups

MEMORY_BYTES = 4 * 2**20
# A healthy broker answers far sooner, and then nothing is written to disk.
SPOOL_AFTER_SECONDS = 2
# Sent before any answer is awaited. The Kafka client holds a copy of them.
_WINDOW_PARCELS = 64
_WINDOW_BYTES = 2**20


class Outbox:
    """All that is in the spool is older than all that is in memory. Without a spool, heed `has_room`."""

    def __init__(self, spool: Spool | None) -> None:
        self.spool = spool
        self._changed = threading.Condition()
        # Each with the time it came, and whether it is worth keeping.
        self._memory: deque[tuple[Parcel, float, bool]] = deque()
        self._bytes = 0
        self._number = spool.last_number if spool else 0

    def put(self, segment: str, flows: int, value: bytes, *, heartbeat: bool = False) -> None:
        with self._changed:
            self._number += 1
            self._memory.append(
                (Parcel(self._number, segment, flows, value), time.monotonic(), not heartbeat)
            )
            self._bytes += len(value)
            if self._bytes > MEMORY_BYTES or time.monotonic() - self._memory[0][1] > SPOOL_AFTER_SECONDS:
                self.spill()
            self._changed.notify_all()

    def spill(self) -> None:
        with self._changed:
            if self.spool:
                self.spool.append([parcel for parcel, _, keep in self._memory if keep])
                self._memory.clear()
                self._bytes = 0

    def oldest(self, seconds: float) -> list[Parcel]:
        """A few from the front, which stay there until `remove_through`. Waits so long for the first."""
        with self._changed:
            self._changed.wait_for(lambda: not self._is_empty(), seconds)
            spooled = self.spool.oldest() if self.spool else []
            window = [parcel for parcel, _, _ in islice(self._memory, _WINDOW_PARCELS)]
            return spooled or next(groups(window, _WINDOW_BYTES), [])

    def remove_through(self, number: int) -> None:
        with self._changed:
            if self.spool:
                self.spool.remove_through(number)
            while self._memory and self._memory[0][0].number <= number:
                self._bytes -= len(self._memory.popleft()[0].value)
            self._changed.notify_all()

    def has_room(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._bytes < MEMORY_BYTES or bool(self.spool), seconds)

    def emptied(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(self._is_empty, seconds)

    def _is_empty(self) -> bool:
        return not (self._memory or (self.spool and self.spool.bytes))
