"""A link with delay, jitter and loss, between two TAP devices. Many kernels are built without netem."""

import contextlib
import fcntl
import os
import random
import select
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass

_TUNSETIFF, _TAP_WITHOUT_HEADER = 0x400454CA, 0x1002
_LARGEST_FRAME = 2048


@dataclass(frozen=True)
class SlowLink:
    delay_seconds: float
    jitter_seconds: float
    loss: float

    def join(self, one: str, other: str, seed: float) -> None:
        """Makes the two devices."""
        ends = _tap(one), _tap(other)
        for source, sink in (ends, ends[::-1]):
            chance = random.Random(seed + source)
            threading.Thread(target=self._carry, args=(source, sink, chance), daemon=True).start()

    def _carry(self, source: int, sink: int, chance: random.Random) -> None:
        under_way: deque[tuple[float, bytes]] = deque()
        while True:
            wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
            if select.select([source], [], [], wait)[0]:
                frame = os.read(source, _LARGEST_FRAME)
                if chance.random() >= self.loss:
                    delay = self.delay_seconds + chance.expovariate(1) * self.jitter_seconds
                    under_way.append((time.monotonic() + delay, frame))
            while under_way and under_way[0][0] <= time.monotonic():
                # A device that is not up yet refuses the frame.
                with contextlib.suppress(OSError):
                    os.write(sink, under_way.popleft()[1])


def _tap(name: str) -> int:
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH22x", name.encode(), _TAP_WITHOUT_HEADER))
    return device
