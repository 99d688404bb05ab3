"""RFC 5424 syslog over UDP, TCP or TLS."""

import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime

from redshank.forward.sender import trust
from redshank.forward.settings import Destination
from redshank.output.events import Event
from redshank_core.incident import Severity

_LOCAL0 = 16
_LEVELS = {Severity.CRITICAL: 2, Severity.HIGH: 3, Severity.MEDIUM: 4, Severity.LOW: 5}
_REFUSAL_SECONDS = 0.02


class SyslogSender:
    """Syslog has no acknowledgement, and what is written to a dead connection is lost without an error.

    So each event has a connection of its own, and the receiver's closing it shows that it has read all.
    """

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._trust = trust(destination) if destination.scheme == "syslog+tls" else None

    def send(self, event: Event, line: bytes) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        priority = _LOCAL0 * 8 + _LEVELS[event.severity]
        message = f"<{priority}>1 {now} {socket.gethostname()} redshank - {event.kind} - ".encode() + line
        address = self._destination.host_and_port
        if self._destination.scheme == "syslog+udp":
            _send_datagram(address, message)
            return
        with socket.create_connection(address, self._destination.timeout_seconds) as stream:
            if self._trust:
                with self._trust.wrap_socket(stream, server_hostname=address[0]) as secured:
                    secured.sendall(b"%d %s" % (len(message), message))
                    # Many receivers answer our goodbye by hanging up.
                    with suppress(ssl.SSLEOFError):
                        secured.unwrap()
                return
            stream.sendall(message + b"\n")
            stream.shutdown(socket.SHUT_WR)
            stream.recv(1)


def _send_datagram(address: tuple[str, int], message: bytes) -> None:
    family, kind, _, _, place = socket.getaddrinfo(*address, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as datagrams, suppress(TimeoutError):
        datagrams.connect(place)
        datagrams.send(message)
        # A nearby host on which nothing listens says so, and that is raised here.
        datagrams.settimeout(_REFUSAL_SECONDS)
        datagrams.recv(1)
