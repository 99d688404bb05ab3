"""Health means progress: a process that is alive and stuck is not healthy."""

import time

# The part whose silence means that only a restart will help. The others may be waiting for Kafka.
MAIN_LOOP = "main loop"


class Health:
    """Each part of a service beats when it has done work, or has made sure that there is none."""

    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._beats = {MAIN_LOOP: time.monotonic()}

    def beat(self, part: str = MAIN_LOOP) -> None:
        self._beats[part] = time.monotonic()

    def forget(self, part: str) -> None:
        self._beats.pop(part, None)

    def stalled(self) -> list[str]:
        oldest = time.monotonic() - self._stall_seconds
        return sorted(part for part, beat in self._beats.copy().items() if beat < oldest)
