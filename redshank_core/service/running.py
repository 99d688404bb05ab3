"""The start and the end of a service process."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from redshank_core.errors import InputError
from redshank_core.service.health import Health
from redshank_core.service.logs import log, start_logging
from redshank_core.service.monitor import start_monitor
from redshank_core.service.settings import MonitoringSettings
from redshank_core.service.stop import GaveUpError, Stop


@dataclass(frozen=True)
class Service:
    role: str
    port: int
    settings: MonitoringSettings
    health: Health
    stop: Stop

    @property
    def name(self) -> str:
        """Unique among running processes, and the same after a restart."""
        return f"{socket.gethostname()}:{self.port}"

    def announce(self, **fields: object) -> None:
        """Call once the settings have proved usable, so that a mistake in them is the only line printed."""
        log.info("started", monitoring_host=self.settings.host, monitoring_port=self.port, **fields)


@contextmanager
def run_service(
    role: str, settings: MonitoringSettings, needs: Iterable[str] = (), *, must_monitor: bool = True
) -> Iterator[Service]:
    start_logging(role, settings.log_level)
    health, stop = Health(settings.stall_seconds, needs), Stop()
    stop.on_signals()
    try:
        port = start_monitor(role, settings, health).port
    except InputError as error:
        if must_monitor:
            raise
        port = 0
        log.warning("metrics and health are not served", reason=str(error))
    try:
        yield Service(role, port, settings, health, stop)
    except GaveUpError as error:
        log.warning("stopped without Kafka", waiting_for=str(error))
    log.info("stopped")
