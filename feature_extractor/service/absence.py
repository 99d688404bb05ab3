"""Which segments' sensors have been away for so long that their input is taken to have ended."""

import time

# After an outage of Kafka or of this worker, sensors get this long to be heard again.
_GRACE_SECONDS = 60
# A longer pause between two looks was this worker's own, and does not count.
_LONGEST_STEP_SECONDS = 2


class Absences:
    def __init__(self, absence_seconds: float) -> None:
        self._absence_seconds = absence_seconds
        self._last_heard: dict[str, float] = {}
        # How long each has been seen to be overdue.
        self._overdue: dict[str, float] = {}
        self._looked_at = time.monotonic()

    def note(self, segment: str, last_heard: float | None) -> None:
        """None for a segment that nobody waits for."""
        if last_heard != self._last_heard.pop(segment, None):
            self._overdue.pop(segment, None)
        if last_heard is not None:
            self._last_heard[segment] = last_heard

    def given_up(self, read_until: float) -> list[str]:
        """Ask often. All that reached the broker before `read_until` has been read."""
        now = time.monotonic()
        step, self._looked_at = min(now - self._looked_at, _LONGEST_STEP_SECONDS), now
        for segment, heard in self._last_heard.items():
            if read_until - heard > self._absence_seconds:
                self._overdue[segment] = self._overdue.get(segment, 0) + step
        grace = min(_GRACE_SECONDS, self._absence_seconds)
        return sorted(segment for segment, seconds in self._overdue.items() if seconds >= grace)
