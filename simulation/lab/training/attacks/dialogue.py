"""Plays both ends of many scripted dialogues at once, between the lab's hosts and through their kernels."""

import contextlib
import math
import socket
import ssl
import struct
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from simulation.lab.host import Host, LabError
from simulation.lab.network import Lab
from simulation.lab.training.attacks.cast import Cast, Scene, as_bytes
from simulation.lab.training.attacks.sockets import ECHO_REPLY, ECHO_REQUEST, Echoes, bound_socket

_PATIENCE_SECONDS, _LOST_SECONDS = 30, 2
# What each end does after its last turn: the client's, then the server's.
_ENDINGS = (
    *[("close", "follow"), ("follow", "close")] * 4,
    ("close", "close"),
    ("reset", "follow"),
    ("follow", "reset"),
    ("stay", "stay"),
)


class Turn(NamedTuple):
    by_client: bool
    data: bytes
    pause: float


def ask(data: str | bytes, pause: float = 0) -> Turn:
    return Turn(True, as_bytes(data), pause)


def answer(data: str | bytes, pause: float = 0) -> Turn:
    return Turn(False, as_bytes(data), pause)


def swapped(turns: list[Turn]) -> list[Turn]:
    return [turn._replace(by_client=not turn.by_client) for turn in turns]


@dataclass(frozen=True)
class Dialogue:
    port: int
    turns: list[Turn]
    tls: bool = False


def play(
    lab: Lab,
    draw: Callable[[Scene], Dialogue],
    count: int = 60,
    *,
    inbound: bool = False,
    proto: str = "tcp",
    seconds: float = 12,
) -> None:
    """Each dialogue begins within 6 seconds, and is cut where its pauses add up to `seconds`."""
    # All echoes between two hosts are one flow, so each such dialogue needs a pair of its own.
    cast = Cast(lab, proto, math.ceil(count**0.5) if proto == "icmp" else 3)
    if proto == "icmp":
        for host in (*cast.victims, *cast.attackers):
            host.run("echo 1 > /proc/sys/net/ipv4/icmp_echo_ignore_all")
    stage = _Stage(lab)
    ends = []
    for scene in cast.scenes(count, inbound=inbound):
        dialogue = _timed(scene, draw(scene), seconds)
        ends += stage.stream(scene, dialogue) if proto == "tcp" else _datagrams(scene, dialogue, proto)
    with ThreadPoolExecutor(len(ends)) as pool:
        runs = [pool.submit(end) for end in ends]
    # A lossy link may break a few, as it would anywhere.
    errors = [error for run in runs if (error := run.exception())]
    if len(errors) > len(ends) // 10:
        raise LabError(f"{len(errors)} ends of dialogues failed, such as with {errors[0]!r}")


def _timed(scene: Scene, dialogue: Dialogue, seconds: float) -> Dialogue:
    """Adds the time that each end needs to think."""
    thinking = {True: scene.scale(1e-4, 0.01), False: scene.scale(1e-4, 0.15)}
    turns: list[Turn] = []
    for turn in dialogue.turns:
        pause = turn.pause + thinking[turn.by_client] * scene.scale(0.5, 2)
        seconds -= pause
        if seconds < 0 and turns:
            break
        if turn.data:
            turns.append(turn._replace(pause=pause))
    return Dialogue(dialogue.port, turns, dialogue.tls)


def _speak(link: socket.socket | Echoes, turns: list[Turn], *, client: bool, start: float = 0) -> None:
    stream = isinstance(link, socket.socket) and link.type == socket.SOCK_STREAM
    for turn in turns:
        link.settimeout(start + turn.pause + (_PATIENCE_SECONDS if stream else _LOST_SECONDS))
        if turn.by_client == client:
            time.sleep(start + turn.pause)
            link.sendall(turn.data)
        elif stream:
            left = len(turn.data)
            while left and (data := link.recv(left)):
                left -= len(data)
        else:
            with contextlib.suppress(TimeoutError):
                link.recv(len(turn.data))
        start = 0


def _datagrams(scene: Scene, dialogue: Dialogue, proto: str) -> list[Callable[[], None]]:
    """An ICMP dialogue's port is its identifier."""
    kind, start = socket.SOCK_DGRAM if proto == "udp" else socket.SOCK_RAW, scene.chance.uniform(0, 6)
    one, other = bound_socket(scene.client, kind), bound_socket(scene.server, kind, dialogue.port)
    one.connect(other.getsockname())
    other.connect(one.getsockname())
    client = one if proto == "udp" else Echoes(one, ECHO_REQUEST, dialogue.port)
    server = other if proto == "udp" else Echoes(other, ECHO_REPLY, dialogue.port)
    return [
        lambda: _speak(client, dialogue.turns, client=True, start=start),
        lambda: _speak(server, dialogue.turns, client=False, start=start),
    ]


class _Stage:
    """The TCP listeners, which dialogues share."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._listeners: dict[tuple[Host, int], socket.socket] = {}
        self._expected: dict[tuple[str, int], tuple[Dialogue, str]] = {}

    def stream(self, scene: Scene, dialogue: Dialogue) -> list[Callable[[], None]]:
        place = scene.server, dialogue.port
        if place not in self._listeners:
            self._listeners[place] = bound_socket(scene.server, socket.SOCK_STREAM, dialogue.port)
            self._listeners[place].listen()
            self._listeners[place].settimeout(_PATIENCE_SECONDS)
        link, listener = bound_socket(scene.client, socket.SOCK_STREAM), self._listeners[place]
        ending, servers_ending = scene.pick(*_ENDINGS)
        self._expected[link.getsockname()] = dialogue, servers_ending
        start, no_delay = scene.chance.uniform(0, 6), scene.often()
        context = self._tls_client(scene) if dialogue.tls else None
        name = scene.name() if scene.often(0.25) else None

        def call() -> None:
            time.sleep(start)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, no_delay)
            link.connect(listener.getsockname())
            wrapped = context.wrap_socket(link, server_hostname=name) if context else link
            _speak(wrapped, dialogue.turns, client=True)
            _end(wrapped, ending)

        return [call, lambda: self._serve(listener)]

    def _serve(self, listener: socket.socket) -> None:
        link, caller = listener.accept()
        dialogue, ending = self._expected[caller]
        if dialogue.tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._lab.router.root / "tmp/tls.pem")
            link = context.wrap_socket(link, server_side=True)
        _speak(link, dialogue.turns, client=False)
        _end(link, ending)

    def _tls_client(self, scene: Scene) -> ssl.SSLContext:
        if not (self._lab.router.root / "tmp/tls.pem").exists():
            key = scene.pick("rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-256")
            request = f"req -config /dev/null -x509 -nodes -newkey {key} -subj /CN={scene.word()}"
            self._lab.router.run(f"openssl {request} -keyout - > /tmp/tls.pem")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.maximum_version = scene.pick(ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3)
        return context


def _end(link: socket.socket, ending: str) -> None:
    if ending == "stay":
        link.detach()
        return
    if ending == "follow":
        with contextlib.suppress(OSError):
            link.recv(1)
    if ending == "reset":
        # A reset would overtake what is still to be sent.
        time.sleep(1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    link.close()
