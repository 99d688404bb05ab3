"""Delivering to one destination, however long that takes."""

import random
import threading
import time
from collections.abc import Callable

from prometheus_client import Counter, Gauge

from redshank.forward.file import FileSender
from redshank.forward.sender import ContentRefusedError, RefusedError, Sender
from redshank.forward.settings import Destination
from redshank.forward.syslog import SyslogSender
from redshank.forward.webhook import WebhookSender
from redshank.output.events import Event, title_of
from redshank.output.formats import LINE_FORMATS
from redshank_core.incident import Device, Evidence, Incident
from redshank_core.service.logs import log
from redshank_core.service.running import Service


def _mqtt_sender(destination: Destination) -> Sender:
    # Its library is an extra, which the other destinations do without.
    from redshank.forward.mqtt import MqttSender

    return MqttSender(destination)


SENDERS: dict[str, Callable[[Destination], Sender]] = {
    "file": FileSender,
    "syslog+udp": SyslogSender,
    "syslog+tcp": SyslogSender,
    "syslog+tls": SyslogSender,
    "mqtt": _mqtt_sender,
    "mqtts": _mqtt_sender,
    "http": WebhookSender,
    "https": WebhookSender,
}
_FIRST_BACKOFF_SECONDS = 0.5
_OBJECTIONS_BEFORE_SHORTENING = 2
_SENT = Counter("redshank_forwarded", "Events delivered.", ["destination"])
_FAILURES = Counter("redshank_forward_failures", "Attempts that failed.", ["destination"])
_FAILING = Gauge("redshank_forward_failing", "1 while an event's last attempt has failed.", ["destination"])


class Dispatcher:
    """Threads take turns, so a pause that the destination asked for holds for all of them."""

    def __init__(self, name: str, destination: Destination, max_backoff: float, service: Service) -> None:
        self._name = name
        self._sender = SENDERS[destination.scheme](destination)
        self._write = LINE_FORMATS[destination.format]
        self._max_backoff = max_backoff
        self._service = service
        self._turn = threading.Lock()
        # The ids of the events whose last attempt failed.
        self._stuck: set[str] = set()
        self.delivered = 0
        self._sent, self._failures = _SENT.labels(name), _FAILURES.labels(name)
        self._failing = _FAILING.labels(name)

    def deliver(self, event: Event) -> bool:
        """False only if the service is stopping. Even a refusal is tried again: skipping would lose it."""
        backoff, objections = _FIRST_BACKOFF_SECONDS, 0
        while not self._service.stop.requested:
            with self._turn:
                try:
                    self._send(event, may_shorten=objections >= _OBJECTIONS_BEFORE_SHORTENING)
                except OSError as error:
                    asked = error.retry_after_seconds if isinstance(error, RefusedError) else 0
                    backoff = min(2 * backoff, self._max_backoff)
                    pause = max(asked, backoff * random.uniform(0.5, 1))
                    self._note_failure(event, error, pause)
                    if asked or not isinstance(error, ContentRefusedError):
                        self._wait(pause)
                        continue
                else:
                    self._note_delivery(event)
                    return True
            # The fault may be this event's alone, so the other thread may try meanwhile.
            objections += 1
            self._wait(pause)
        return False

    def beat(self) -> None:
        """Tells the service's health that the destination keeps up, unless a delivery is stuck."""
        if not self._stuck and self._turn.acquire(timeout=0.1):
            self._service.health.beat(f"destination {self._name}")
            self._turn.release()

    def _send(self, event: Event, *, may_shorten: bool) -> None:
        try:
            self._sender.send(event, self._write(event).encode())
        except ContentRefusedError as error:
            if not may_shorten or error.retry_after_seconds or not isinstance(event, Incident):
                raise
            short = _shortened(event)
            self._sender.send(short, self._write(short).encode())
            log.warning(f"shortened an incident for {self._name}", id=event.id, error=str(error))

    def _note_delivery(self, event: Event) -> None:
        self.delivered += 1
        self._sent.inc()
        self._stuck.discard(event.id)
        self._failing.set(bool(self._stuck))

    def _note_failure(self, event: Event, error: OSError, pause: float) -> None:
        self._failures.inc()
        self._stuck.add(event.id)
        self._failing.set(1)
        log.warning(f"cannot deliver to {self._name}", error=str(error), retry_seconds=round(pause, 1))

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._service.stop.requested:
            time.sleep(0.1)


def _shortened(incident: Incident) -> Incident:
    """Without free text. Else a device whose name a web firewall blocks would hold up all after it."""
    device, evidence = incident.device, incident.evidence
    return incident.model_copy(
        update={
            "summary": f"{title_of(incident.kind)}. Shortened, because this destination refused the whole.",
            "dest_name": None,
            "device": device and Device(ip=device.ip, mac=device.mac, vlan=device.vlan),
            "evidence": Evidence(layers=evidence.layers, proto=evidence.proto, dest_port=evidence.dest_port),
        }
    )
