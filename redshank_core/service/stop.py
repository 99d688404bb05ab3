"""The request to stop, and the time that a service then has to finish."""

import signal
import time

GRACE_SECONDS = 10


class GaveUpError(Exception):
    """The service is stopping, and what it was waiting for did not come in time."""


class Stop:
    """A plain attribute, not an Event: a signal handler must take no lock."""

    def __init__(self) -> None:
        self._since: float | None = None
        # It has been asked for more than once.
        self.insisted = False

    def on_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.request())

    def request(self) -> None:
        self.insisted = self.requested
        self._since = self._since or time.monotonic()

    @property
    def requested(self) -> bool:
        return self._since is not None

    @property
    def overdue(self) -> bool:
        return self._since is not None and time.monotonic() - self._since > GRACE_SECONDS
