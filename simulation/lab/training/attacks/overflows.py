"""The shapes of memory attacks: overlong strings, and sleds before random bytes, with no working code."""

import itertools
import string
import struct
from collections.abc import Callable

from simulation.lab.network import Lab
from simulation.lab.recipe import attack
from simulation.lab.training.attacks import web
from simulation.lab.training.attacks.cast import Scene
from simulation.lab.training.attacks.dialogue import Dialogue, answer, ask, play

_CYCLIC = "".join(
    map("".join, itertools.product(string.ascii_uppercase, string.ascii_lowercase, string.digits))
)
_FILLERS = (b"\x90", b"\x90", b"A", b"\x41\x49\x42\x4a", b"\x00\x00\xa0\xe1", b"\x0c")
_TEXT_SERVICES = (
    (21, "220 FTP server ready.", "USER PASS MKD CWD STOR LIST", "500 Unknown command."),
    (21, "220 Welcome to the file service", "USER APPE RETR SITE", "530 Please log in."),
    (25, "220 mail ESMTP", "HELO EHLO VRFY", "501 Syntax error"),
    (110, "+OK POP3 server ready", "USER PASS", "-ERR"),
    (143, "* OK IMAP4rev1 ready", "LOGIN SELECT", "* BAD"),
    (554, "", "DESCRIBE OPTIONS", "RTSP/1.0 400 Bad Request"),
)
Filling = Callable[[Scene], bytes]


def _long_string(scene: Scene) -> bytes:
    size = scene.size(250, 6000)
    repeated = scene.one_of("A A A a B x 1 %n %x. %s /") * size
    text = scene.pick(
        repeated, repeated, _CYCLIC, scene.token(size), scene.token(size, 0, string.ascii_uppercase)
    )
    return text[:size].encode() + scene.pick(b"", b"BBBB", scene.noise(4))


def _sled(scene: Scene) -> bytes:
    sled = scene.pick(*_FILLERS) * scene.size(16, 800)
    body = scene.noise(60, 700).translate(None, b"\0\r\n ") + scene.pick(b"", b"/bin/sh", b"cmd.exe /c dir\0")
    address = scene.noise(4) * scene.size(1, 60)
    padding = scene.pick(b"", _long_string(scene)[: scene.size(20, 1100)])
    return scene.pick(padding + address + sled + body, sled + body + padding + address)


def _framed(scene: Scene, data: bytes) -> bytes:
    fields = b"".join(struct.pack("<I", scene.size(1, 5000) - 1) for _ in range(scene.size(1, 16)))
    return scene.pick(b"", struct.pack(">I", len(data)) + fields, scene.noise(2, 6) + fields) + data


def _over_tcp(scene: Scene, filling: Filling) -> Dialogue:
    data, kind, answers = filling(scene), scene.chance.random(), scene.often(0.4)
    if kind < 0.35:
        client, mark = web.Client(scene, named=0.15), "\x01"
        place = scene.pick("path", "query", "body", "header")
        if place == "header":
            client.headers[scene.one_of("Cookie Host Authorization User-Agent If-Modified-Since")] = mark
        target = {"path": f"/{mark}", "query": f"{web.path(scene)}?{scene.word()}={mark}"}.get(
            place, web.path(scene)
        )
        head, *body = client.request(target, b"name=" + data if place == "body" else b"")
        turns = [head if place == "body" else ask(head.data.replace(mark.encode(), data)), *body]
        return Dialogue(client.port, turns + (client.refusal(400, 404, 414, 500) if answers else []))
    if kind < 0.7:
        port, greeting, verbs, refusal = scene.pick(*_TEXT_SERVICES)
        turns = [answer(greeting and f"{greeting}\r\n")]
        if port == 21 and scene.often():
            turns += [ask("USER anonymous\r\n"), answer("331 Password required.\r\n")]
            turns += [ask(f"PASS {scene.word()}\r\n"), answer("230 User logged in.\r\n")]
        turns += [
            ask(f"{scene.one_of(verbs)} ".encode() + data + b"\r\n"),
            answer(f"{refusal}\r\n" * answers),
        ]
        return Dialogue(scene.port(port, share=0.8), turns)
    opening = [side(_framed(scene, scene.noise(4, 60))) for side in (ask, answer) * scene.pick(0, 0, 1, 3)]
    return Dialogue(
        scene.port(), [*opening, ask(_framed(scene, data)), answer(_framed(scene, bytes(4)) * answers)]
    )


@attack("exploit")
def long_strings(lab: Lab) -> None:
    """Overlong and format strings over HTTP, FTP, mail and raw TCP."""
    play(lab, lambda scene: _over_tcp(scene, _long_string), inbound=True)


@attack("shellcode")
def sleds(lab: Lab) -> None:
    """A sled, a repeated address and random bytes over HTTP, FTP, mail and raw TCP."""
    play(lab, lambda scene: _over_tcp(scene, _sled), 80, inbound=True)


@attack("shellcode")
def datagram_sleds(lab: Lab) -> None:
    """Sleds and overlong strings in single datagrams."""

    def draw(scene: Scene) -> Dialogue:
        data = _framed(scene, scene.pick(_sled, _sled, _long_string)(scene))[:1400]
        return Dialogue(scene.port(69, 161, 1434, 1900, 5060), [ask(data)])

    play(lab, draw, 30, inbound=True, proto="udp")
