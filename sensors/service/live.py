"""Live capture on a network interface as a sensor's source."""

import time
from collections.abc import Iterator
from functools import cached_property

from redshank_core.errors import InputError
from redshank_core.flows import SECOND, FlowBatch
from redshank_core.service.logs import log
from redshank_core.service.stop import Stop
from sensors.capture.parser import Frames
from sensors.service.backlog import Backlog
from sensors.service.dumpcap import Dumpcap
from sensors.service.metering import QUIET_SECONDS, TICK_DELAY, Metering
from sensors.service.source import Condition
from sensors.settings import SensorSettings

_RESTART_SECONDS = 2
_COUNT_DROPS_SECONDS = 10
_DRAIN_SECONDS = 5


class LiveCapture:
    """dumpcap tells of drops only as it ends. So when it may have had any, a fresh one takes over from it."""

    live = True
    fingerprint: str | None = None

    def __init__(
        self, interface: str, settings: SensorSettings, stop: Stop, tick_delay: int = TICK_DELAY
    ) -> None:
        self.name = interface
        self.condition = Condition()
        self._settings = settings
        self._stop = stop
        self._tick_delay = tick_delay
        self._dumpcap: Dumpcap | None = Dumpcap(interface, settings)
        self._started = time.monotonic()
        self._fell_behind = False
        # Packets before this time came from the dumpcap before.
        self._since = 0

    @cached_property
    def _meter(self) -> Metering:
        return Metering(self._settings, self.condition)

    def hold_input(self) -> Backlog:
        assert self._dumpcap
        self._dumpcap.hold_input()
        return self._dumpcap.backlog

    def batches(self) -> Iterator[FlowBatch]:
        while not self._stop.requested:
            if self._dumpcap is None:
                yield from self._restart()
            elif self._dumpcap.ended:
                self._retire(self._dumpcap)
            elif self._may_have_dropped(self._dumpcap):
                yield from self._take_over(self._dumpcap)
            else:
                yield from self._step(self._dumpcap)
        if self._dumpcap:
            yield from self._drain(self._dumpcap, time.time_ns())
            self._dumpcap = None
        yield from self._meter.finish()

    def close(self) -> None:
        if self._dumpcap:
            self._dumpcap.close()

    def _step(self, dumpcap: Dumpcap) -> Iterator[FlowBatch]:
        before = time.time_ns()
        arrived = dumpcap.read(QUIET_SECONDS)
        if arrived is None:
            # Only a pipe with nothing behind it lets the wall clock expire flows.
            yield from self._meter.tick(before - self._tick_delay) if dumpcap.idle else self._meter.wait()
            return
        for frames in arrived:
            self._fell_behind |= time.time_ns() - int(frames.rows["time"][0]) > SECOND
            yield from self._add(frames)

    def _add(self, frames: Frames) -> Iterator[FlowBatch]:
        if self._since:
            frames = Frames(frames.data, frames.rows[frames.rows["time"] >= self._since])
            if len(frames.rows) or time.time_ns() < self._since:
                self._since = 0
        if len(frames.rows):
            yield from self._meter.add(frames)

    def _may_have_dropped(self, dumpcap: Dumpcap) -> bool:
        if dumpcap.backlog.pending:
            # A second dumpcap would go unread for as long as that takes.
            return False
        busy = dumpcap.bytes_read > self._settings.capture_buffer_mib * 2**20 // 4
        return (busy or self._fell_behind) and time.monotonic() - self._started > _COUNT_DROPS_SECONDS

    def _take_over(self, old: Dumpcap) -> Iterator[FlowBatch]:
        """Both capture for a moment. The old one's packets count up to a cut, the new one's from there."""
        self._started = time.monotonic()
        try:
            self._dumpcap = Dumpcap(self.name, self._settings)
        except InputError as error:
            log.warning("drops cannot be counted now", reason=str(error))
            return
        cut = time.time_ns()
        yield from self._drain(old, cut)
        self._since, self._fell_behind = cut, False

    def _drain(self, dumpcap: Dumpcap, cut: int) -> Iterator[FlowBatch]:
        """Take in its packets from before `cut`, and end it."""
        passed, heard = False, time.monotonic()
        while not (passed or dumpcap.ended) and time.monotonic() - heard < _DRAIN_SECONDS:
            arrived = dumpcap.read(QUIET_SECONDS)
            passed = (arrived is None and dumpcap.idle) or time.time_ns() < cut
            for frames in arrived or ():
                early = frames.rows["time"] < cut
                passed, heard = passed or not early.all(), time.monotonic()
                yield from self._add(Frames(frames.data, frames.rows[early]))
        self._count_drops(dumpcap.close()[0])

    def _retire(self, dumpcap: Dumpcap) -> None:
        drops, self.condition.problem = dumpcap.close()
        self._count_drops(drops)
        self._dumpcap = None
        log.warning("capture stopped", reason=self.condition.problem)

    def _restart(self) -> Iterator[FlowBatch]:
        yield from self._meter.tick(time.time_ns() - TICK_DELAY)
        if time.monotonic() - self._started < _RESTART_SECONDS:
            time.sleep(QUIET_SECONDS)
            return
        self._started = time.monotonic()
        try:
            self._dumpcap = Dumpcap(self.name, self._settings)
        except InputError as error:
            self.condition.problem = str(error)
            log.warning("capture stopped", reason=str(error))
            return
        self.condition.problem = ""
        self.condition.restarts += 1
        log.info("capture restarted")

    def _count_drops(self, drops: int) -> None:
        if drops:
            self.condition.kernel_drops += drops
            log.warning("the kernel dropped packets", packets=drops)
