"""Delivering to one destination, however long that takes."""

import random
import threading
import time
from collections.abc import Callable

from prometheus_client import Counter, Gauge

from redshank.forward.file import FileSender
from redshank.forward.mqtt import MqttSender
from redshank.forward.sender import RefusedError, Sender
from redshank.forward.settings import Destination
from redshank.forward.syslog import SyslogSender
from redshank.forward.webhook import WebhookSender
from redshank.output.events import Event
from redshank.output.formats import LINE_FORMATS
from redshank_core.service.logs import log
from redshank_core.service.running import Service

SENDERS: dict[str, Callable[[Destination], Sender]] = {
    "file": FileSender,
    "syslog+udp": SyslogSender,
    "syslog+tcp": SyslogSender,
    "syslog+tls": SyslogSender,
    "mqtt": MqttSender,
    "mqtts": MqttSender,
    "http": WebhookSender,
    "https": WebhookSender,
}
_FIRST_BACKOFF_SECONDS = 0.5
_SENT = Counter("redshank_forwarded", "Events delivered.", ["destination"])
_FAILURES = Counter("redshank_forward_failures", "Attempts that failed.", ["destination"])
_FAILING = Gauge("redshank_forward_failing", "1 while the last attempt has failed.", ["destination"])


class Courier:
    """Threads take turns, so a pause that the destination asked for holds for all of them."""

    def __init__(self, name: str, destination: Destination, max_backoff: float, service: Service) -> None:
        self._name = name
        self._sender = SENDERS[destination.scheme](destination)
        self._write = LINE_FORMATS[destination.format]
        self._max_backoff = max_backoff
        self._service = service
        self._turn = threading.Lock()
        self.delivered = 0
        self._sent, self._failures = _SENT.labels(name), _FAILURES.labels(name)
        self._failing = _FAILING.labels(name)

    def deliver(self, event: Event) -> bool:
        """False only if the service is stopping. Even a refusal is tried again: skipping would lose it."""
        line, backoff = self._write(event).encode(), _FIRST_BACKOFF_SECONDS
        with self._turn:
            while not self._service.stop.requested:
                try:
                    self._sender.send(event, line)
                except OSError as error:
                    asked = error.retry_after_seconds if isinstance(error, RefusedError) else 0
                    backoff = min(2 * backoff, self._max_backoff)
                    self._wait(max(asked, backoff * random.uniform(0.5, 1)), error)
                else:
                    self.delivered += 1
                    self._sent.inc()
                    self._failing.set(0)
                    return True
        return False

    def beat(self) -> None:
        """Tells the service's health that the destination keeps up, unless a delivery is stuck."""
        if self._turn.acquire(timeout=0.1):
            self._service.health.beat(f"destination {self._name}")
            self._turn.release()

    def _wait(self, seconds: float, error: OSError) -> None:
        self._failures.inc()
        self._failing.set(1)
        log.warning(f"cannot deliver to {self._name}", error=str(error), retry_seconds=round(seconds, 1))
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._service.stop.requested:
            time.sleep(0.1)
