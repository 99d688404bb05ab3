"""A service's side threads."""

import threading
import time
from collections.abc import Callable

from redshank_core.service.stop import GRACE_SECONDS, Stop


class Threads:
    """One that fails stops the service, and `finish` raises its error: none may die unnoticed."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._threads: list[threading.Thread] = []
        self._errors: list[Exception] = []

    def start(self, work: Callable[[], object]) -> None:
        self._threads.append(threading.Thread(target=self._run, args=(work,), daemon=True))
        self._threads[-1].start()

    def finish(self) -> None:
        self._stop.request()
        deadline = time.monotonic() + 2 * GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if self._errors:
            raise self._errors[0]

    def _run(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            self._errors.append(error)
            self._stop.request()
