"""One tshark process that dissects frames of one link type as they are handed to it."""

import asyncio
import struct
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pyshark.capture.inmem_capture import InMemCapture

from redshank_core.flows import SECOND

# tshark keeps state for every frame that it has seen, so it is replaced now and then.
FRAMES_PER_PROCESS = 100_000
_FRAMES_PER_CALL = 128
_PATIENCE_SECONDS = 120
# The snap length that pyshark announces to tshark.
_SNAP_BYTES = 0x7FFF


class TsharkError(Exception):
    """tshark stopped, as it does for a link type that it does not know."""


def pcap_record(time: int, content: bytes, wire: int) -> bytes:
    """With the length on the wire, or tshark would take a cut frame's last bytes for its checksum."""
    seconds, nanoseconds = divmod(time, SECOND)
    kept = content[:_SNAP_BYTES]
    header = seconds % 2**32, nanoseconds // 1000, len(kept), min(wire, 2 * _SNAP_BYTES)
    return struct.pack("4I", *header) + kept


class _Piped(InMemCapture):
    def get_parameters(self, packet_count: int | None = None) -> list[str]:
        """Read the pipe as a file. As an interface it would take dumpcap, and the right to run it."""
        return [*super().get_parameters(packet_count)[:-2], "-r", "-"]

    async def _get_tshark_process(self, packet_count: int | None = None) -> Any:
        process = await super()._get_tshark_process(packet_count)
        # pyshark reads nothing until its writes have drained, and tshark stops reading until it is read.
        process.stdin.transport.set_write_buffer_limits(sys.maxsize)
        return process

    def _write_packet(self, record: bytes, _time: None) -> None:
        self._current_tshark.stdin.write(record)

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

    def dissect(self, frames: Sequence[bytes]) -> Iterator[Any]:
        """A pyshark packet for each `pcap_record`."""
        for start in range(0, len(frames), _FRAMES_PER_CALL):
            part = frames[start : start + _FRAMES_PER_CALL]
            packets = self._ask(part)
            if not packets and self.has_worked:
                # It may have been killed, as Ctrl-C in a terminal does.
                packets = self._ask(part)
            if not packets:
                raise TsharkError
            self.has_worked = True
            yield from packets

    def _ask(self, frames: Sequence[bytes]) -> list[Any]:
        """Nothing if tshark stopped. Then the next call starts another."""
        if self._frames >= FRAMES_PER_PROCESS:
            self._stop()
            self._start()
        with suppress(OSError):
            packets = self._capture.parse_packets(frames, timeout=_PATIENCE_SECONDS)
            if len(packets) == len(frames):
                self._frames += len(packets)
                return packets
        self._frames = FRAMES_PER_PROCESS
        return []
