"""When a partition is so far behind that the student should score alone."""

# Of the limit: how long the delay is watched for a trend, and how small it must get before going back.
_PERIOD, _RECOVERED = 0.25, 0.25


class Overload:
    """A backlog that is shrinking, as after a restart, is no overload."""

    def __init__(self, limit_seconds: float) -> None:
        self._limit = limit_seconds
        self._delay = 0.0
        self._sample: tuple[float, float] | None = None
        self._losing = False

    def note(self, now: float, written: float) -> None:
        """A message that the broker took at `written` is being worked on."""
        self._delay = now - written
        if self._delay <= self._limit:
            self._sample, self._losing = None, False
        elif not self._sample or now - self._sample[0] >= _PERIOD * self._limit:
            self._losing = self._sample is not None and self._delay >= self._sample[1]
            self._sample = now, self._delay

    def calls_for_student(self, student_only: bool, *, idle: bool) -> bool:
        if idle:
            self.note(0, 0)
        return self._delay > _RECOVERED * self._limit if student_only else self._losing
