"""One conversation over real sockets in the lab's hosts. A script plays its client, or both of its ends."""

import contextlib
import select
import socket
import ssl
import struct
import time
from collections.abc import Iterator

from simulation.lab.host import Host
from simulation.lab.sockets import open_socket
from simulation.lab.training.harmless.draw import Draw

_PATIENCE_SECONDS = 20
_QUIET_SECONDS = 0.3
# A socket that nothing refers to is closed, and the recording would show it.
_LEFT_OPEN: list["Link"] = []


def socket_in(host: Host, kind: socket.SocketKind, protocol: int = 0) -> socket.socket:
    """With a timeout, so that a script that goes wrong ends."""
    end = open_socket(host, kind, protocol)
    end.settimeout(_PATIENCE_SECONDS)
    return end


class Link:
    """`server` is None where a real program is the server."""

    def __init__(
        self, client: socket.socket, server: socket.socket | None, draw: Draw, deadline: float
    ) -> None:
        self.client, self.server, self.draw, self._deadline = client, server, draw, deadline
        self.client_ip = client.getsockname()[0]
        self.server_ip, self.port = client.getpeername()[:2]
        self._slowness = draw.spread(0.0005, 0.15)
        self._tls: list[tuple[ssl.SSLObject, ssl.MemoryBIO, ssl.MemoryBIO]] = []

    def send(self, data: str | bytes) -> None:
        _carry(self.client, self.server, self._sealed(0, data))

    def reply(self, data: str | bytes) -> None:
        assert self.server
        _carry(self.server, self.client, self._sealed(1, data))

    def ask(self, question: str | bytes, answer: str | bytes) -> None:
        self.send(question)
        time.sleep(self._slowness * self.draw.uniform(0.5, 2))
        self.reply(answer)

    def request(self, data: str | bytes) -> bytes:
        """Returns what a real server answers until it falls quiet."""
        self.send(data)
        answer = self.client.recv(65536)
        while self.client.type == socket.SOCK_STREAM and _readable(self.client, _QUIET_SECONDS):
            if not (more := self.client.recv(65536)):
                break
            answer += more
        return answer

    def pause(self, low: float, high: float) -> None:
        time.sleep(max(0, min(self.draw.spread(low, high), self._deadline - time.monotonic())))

    def turns(self, most: int, low: float, high: float, *, least: int = 1) -> Iterator[int]:
        """Counts with a pause between `low` and `high` seconds, steady or not, while there is time."""
        period, jitter = self.draw.spread(low, high), self.draw.choice([1, 1, 1.2, 4])
        for turn in range(self.draw.size(least, most)):
            if turn:
                if time.monotonic() + period > self._deadline:
                    return
                self.pause(period / jitter, period * jitter)
            yield turn

    def secure(self, client: ssl.SSLContext, server: ssl.SSLContext, name: str | None) -> None:
        """Shakes hands. All that is said from now on is in TLS records."""
        ends = []
        for context in (client, server):
            incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
            tls = context.wrap_bio(incoming, outgoing, context is server, None if context is server else name)
            ends.append((tls, incoming, outgoing))
        for _ in range(3):
            for side, say in enumerate((self.send, self.reply)):
                tls, _, outgoing = ends[side]
                with contextlib.suppress(ssl.SSLWantReadError):
                    tls.do_handshake()
                flight = outgoing.read()
                say(flight)
                ends[1 - side][1].write(flight)
        self._tls = ends

    def leave_open(self) -> None:
        _LEFT_OPEN.append(self)

    def close(self) -> None:
        """Either end may close first, and some reset."""
        ends = [self.client, self.server] if self.server else [self.client]
        if self.draw.maybe(0.35):
            ends.reverse()
        if self.draw.maybe(0.1):
            ends[0].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        for end in ends:
            end.close()
            time.sleep(self._slowness)

    def _sealed(self, side: int, data: str | bytes) -> bytes:
        plain = data.encode() if isinstance(data, str) else data
        if not self._tls or not plain:
            return plain
        tls, _, outgoing = self._tls[side]
        tls.write(plain)
        return outgoing.read()


def tls_record(draw: Draw, low: int, high: int) -> bytes:
    """For a connection whose handshake is not in the recording."""
    content = draw.blob(low, high)
    return b"\x17\3\3" + len(content).to_bytes(2) + content


def _readable(end: socket.socket, seconds: float) -> bool:
    poller = select.poll()
    poller.register(end, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


def _carry(sender: socket.socket, receiver: socket.socket | None, data: bytes) -> None:
    """Returns when the data has arrived. A datagram may be lost."""
    if not receiver:
        sender.sendall(data)
    elif sender.type == socket.SOCK_DGRAM:
        sender.send(data)
        if _readable(receiver, _QUIET_SECONDS):
            receiver.recv(65536)
    else:
        sent = received = 0
        while received < len(data):
            if sent < len(data) and sent - received < 32768:
                sent += sender.send(data[sent : sent + 32768])
            elif arrived := receiver.recv(65536):
                received += len(arrived)
            else:
                raise ConnectionResetError
