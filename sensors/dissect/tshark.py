"""One tshark process that dissects frames of one link type as they are handed to it."""

import asyncio
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pyshark.capture.inmem_capture import InMemCapture

# tshark keeps state for every frame that it has seen, so it is replaced now and then.
FRAMES_PER_PROCESS = 100_000
_FRAMES_PER_CALL = 128
_PATIENCE_SECONDS = 120


class TsharkError(Exception):
    """tshark stopped, as it does for a link type that it does not know."""


class _Piped(InMemCapture):
    def get_parameters(self, packet_count: int | None = None) -> list[str]:
        """Read the pipe as a file. As an interface it would take dumpcap, and the right to run it."""
        return [*super().get_parameters(packet_count)[:-2], "-r", "-"]

    def stop(self) -> None:
        async def hang_up() -> None:
            self._current_tshark.stdin.close()
            await asyncio.wait_for(self._current_tshark.stdout.read(), _PATIENCE_SECONDS)
            await self._current_tshark.wait()

        with suppress(OSError):
            if self._current_tshark:
                self.eventloop.run_until_complete(hang_up())
        # pyshark would go on to kill the process, and take that for a crash.
        self._running_processes.clear()
        self.close()
        self.eventloop.close()


class Tshark:
    def __init__(self, link_type: int) -> None:
        self._link_type = link_type
        self.has_worked = False
        self._start()

    def _start(self) -> None:
        self._capture = _Piped(linktype=self._link_type, eventloop=asyncio.new_event_loop())
        self._stop = weakref.finalize(self, self._capture.stop)
        self._frames = 0

    def dissect(self, frames: Sequence[bytes], times: Sequence[float]) -> Iterator[Any]:
        """A pyshark packet for each frame."""
        for start in range(0, len(frames), _FRAMES_PER_CALL):
            part = slice(start, start + _FRAMES_PER_CALL)
            packets = self._ask(frames[part], times[part])
            if not packets and self.has_worked:
                # It may have been killed, as Ctrl-C in a terminal does.
                packets = self._ask(frames[part], times[part])
            if not packets:
                raise TsharkError
            self.has_worked = True
            yield from packets

    def _ask(self, frames: Sequence[bytes], times: Sequence[float]) -> list[Any]:
        """Nothing if tshark stopped. Then the next call starts another."""
        if self._frames >= FRAMES_PER_PROCESS:
            self._stop()
            self._start()
        with suppress(OSError):
            packets = self._capture.parse_packets(frames, times, _PATIENCE_SECONDS)
            if len(packets) == len(frames):
                self._frames += len(packets)
                return packets
        self._frames = FRAMES_PER_PROCESS
        return []
