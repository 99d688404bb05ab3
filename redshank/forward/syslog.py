"""RFC 5424 syslog over UDP, TCP or TLS."""

import os
import socket
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime

from redshank.forward.sender import RefusedError, tls_context
from redshank.forward.settings import Destination
from redshank.output.events import Event
from redshank_core.incident import Severity

_LOCAL0 = 16
_LEVELS = {Severity.CRITICAL: 2, Severity.HIGH: 3, Severity.MEDIUM: 4, Severity.LOW: 5}
_REFUSAL_SECONDS = 0.02
# A receiver sends only TLS's own messages.
_MAX_ANSWER_BYTES = 2**16


class SyslogSender:
    """Syslog has no acknowledgement, and what is written to a dead connection is lost without an error.

    So each event has a connection of its own. A receiver that has read all closes it in good order. One that
    turns us away sends a TLS alert, or leaves our bytes unread, which resets the connection.
    """

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._tls = tls_context(destination) if destination.scheme == "syslog+tls" else None

    def send(self, event: Event, line: bytes) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        priority = _LOCAL0 * 8 + _LEVELS[event.severity]
        message = f"<{priority}>1 {now} {socket.gethostname()} redshank - {event.kind} - ".encode() + line
        address = self._destination.host_and_port
        if self._destination.scheme == "syslog+udp":
            _send_datagram(address, message)
            return
        with socket.create_connection(address, self._destination.timeout_seconds) as stream:
            try:
                if self._tls:
                    self._send_secured(stream, self._tls, b"%d %s" % (len(message), message))
                else:
                    self._send_and_hang_up(stream, message + b"\n", ssl.MemoryBIO())
            except (ConnectionError, ssl.SSLEOFError) as error:
                advice = "; it may want a client certificate, or another" if self._tls else ""
                raise RefusedError(f"the receiver hung up without reading the event{advice}") from error

    def _send_secured(self, stream: socket.socket, context: ssl.SSLContext, frame: bytes) -> None:
        """TLS 1.3 refuses a client after the handshake, and `SSLSocket.unwrap` takes that for a goodbye."""
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = context.wrap_bio(incoming, outgoing, server_hostname=self._destination.host_and_port[0])
        while True:
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                break
            stream.sendall(outgoing.read())
            if not incoming.write(stream.recv(_MAX_ANSWER_BYTES)):
                incoming.write_eof()
        tls.write(frame)
        with suppress(ssl.SSLWantReadError):
            tls.unwrap()
        try:
            self._send_and_hang_up(stream, outgoing.read(), incoming)
        finally:
            # An alert is raised here, and says more than the reset that may follow it.
            with suppress(ssl.SSLWantReadError, ssl.SSLZeroReturnError):
                tls.read()

    def _send_and_hang_up(self, stream: socket.socket, data: bytes, answer: ssl.MemoryBIO) -> None:
        deadline = time.monotonic() + self._destination.timeout_seconds
        stream.sendall(data)
        with suppress(OSError):  # it has been reset, which is raised below
            stream.shutdown(socket.SHUT_WR)
        while answer.write(stream.recv(_MAX_ANSWER_BYTES)):
            if answer.pending > _MAX_ANSWER_BYTES or time.monotonic() > deadline:
                raise RefusedError("the receiver goes on answering, which no syslog receiver does")
        # Its goodbye may have crossed our bytes. Then their acknowledgement is still to come, or the reset.
        while _is_connected(stream):
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")
            time.sleep(0.005)
        if code := stream.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(code, os.strerror(code))


def _is_connected(stream: socket.socket) -> bool:
    with suppress(OSError):
        return bool(stream.getpeername())
    return False


def _send_datagram(address: tuple[str, int], message: bytes) -> None:
    family, kind, _, _, place = socket.getaddrinfo(*address, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as datagrams, suppress(TimeoutError):
        datagrams.connect(place)
        datagrams.send(message)
        # A nearby host on which nothing listens says so, and that is raised here.
        datagrams.settimeout(_REFUSAL_SECONDS)
        datagrams.recv(1)
