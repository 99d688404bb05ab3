"""The HTTP endpoint for /metrics, /healthz and /livez."""

import errno
import json
import socket
import socketserver
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

import prometheus_client

from redshank_core.errors import InputError
from redshank_core.service.health import MAIN_LOOP, Health
from redshank_core.service.settings import MonitoringSettings

FIRST_PORTS = {
    "sensor": 19100,
    "extractor": 19200,
    "detector": 19300,
    "retrainer": 19400,
    "forwarder": 19500,
    "console": 19600,
    "watch": 19700,
    "historian": 19800,
}
_PORTS_PER_ROLE = 100
_HEALTHY = prometheus_client.Gauge("redshank_healthy", "1 while Kafka answers and all parts make progress.")


class _Handler(BaseHTTPRequestHandler):
    server: "Monitor"
    timeout = 10

    def do_GET(self) -> None:
        path, stalled = self.path.partition("?")[0], self.server.health.unready()
        if path == "/metrics":
            kind = prometheus_client.CONTENT_TYPE_LATEST
            self._answer(HTTPStatus.OK, kind, prometheus_client.generate_latest())
        elif path in ("/healthz", "/livez"):
            good = not stalled if path == "/healthz" else MAIN_LOOP not in stalled
            body = json.dumps({"healthy": not stalled, "stalled": stalled}).encode()
            self._answer(HTTPStatus.OK if good else HTTPStatus.SERVICE_UNAVAILABLE, "application/json", body)
        else:
            self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"Try /metrics, /healthz or /livez.\n")

    def log_message(self, *_: Any) -> None:
        pass

    def _answer(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Monitor(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, host: str, port: int, health: Health) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.health = health
        super().__init__((host, port), _Handler)
        self.port: int = self.server_address[1]

    def handle_error(self, *_: Any) -> None:
        """A client that hangs up is no event."""


def start_monitor(role: str, settings: MonitoringSettings, health: Health) -> Monitor:
    first = FIRST_PORTS[role]
    ports = range(first, first + _PORTS_PER_ROLE) if settings.port is None else [settings.port]
    for port in ports:
        try:
            monitor = Monitor(settings.host, port, health)
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE or port == ports[-1]:
                raise InputError(f"monitoring cannot listen on {settings.host}:{port}: {error}") from error
    _HEALTHY.set_function(lambda: not health.unready())
    threading.Thread(target=monitor.serve_forever, args=(3600,), name="monitor", daemon=True).start()
    return monitor
