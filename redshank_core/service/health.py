"""Health means progress: a process that is alive and stuck is not healthy."""

import time
from collections.abc import Iterable

# The part whose silence means that only a restart will help. The others may be waiting for Kafka.
MAIN_LOOP = "main loop"
_ANSWER_SECONDS = 10


class Health:
    """Each part of a service beats when it has done work, or has made sure that there is none."""

    def __init__(self, stall_seconds: float, needs: Iterable[str] = ()) -> None:
        """`needs` are the servers that it cannot work without. Each is missing until it has answered."""
        self._answers = dict.fromkeys(needs, float("-inf"))
        self._stall_seconds = stall_seconds
        self._beats = {MAIN_LOOP: time.monotonic()}

    def beat(self, part: str = MAIN_LOOP) -> None:
        self._beats[part] = time.monotonic()

    def forget(self, part: str) -> None:
        self._beats.pop(part, None)

    def stalled(self) -> list[str]:
        oldest = time.monotonic() - self._stall_seconds
        return sorted(part for part, beat in self._beats.copy().items() if beat < oldest)

    def answered(self, server: str) -> None:
        self._answers[server] = time.monotonic()

    def unready(self) -> list[str]:
        """The servers that are missing, and the parts that have stalled."""
        oldest = time.monotonic() - _ANSWER_SECONDS
        return [server for server, answer in self._answers.copy().items() if answer < oldest] + self.stalled()
