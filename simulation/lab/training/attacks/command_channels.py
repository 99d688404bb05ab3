"""Bots and remote access tools report to their controllers."""

import json
import struct
import zlib
from collections.abc import Callable

from simulation.lab.network import Lab
from simulation.lab.recipe import attack
from simulation.lab.training.attacks import consoles, injections, web
from simulation.lab.training.attacks.cast import Scene, b64
from simulation.lab.training.attacks.dialogue import Dialogue, Turn, answer, ask, play

_LONG_SECONDS = 75


def _irc(scene: Scene) -> Dialogue:
    tag = scene.one_of(f"USA|XP DEU|W7 {injections.PROCESSORS}")
    nick = scene.pick(f"[{tag}]{scene.token(5, 9)}", f"{tag}|{scene.size(999, 999999)}", scene.token(6, 9))
    server, room, master = f"irc.{scene.word()}.net", f"#{scene.word()}", f":{scene.word()}!op@{scene.name()}"
    login = [
        f"PASS {scene.word()}\r\n" * scene.often(0.3),
        f"NICK {nick}\r\n",
        f"USER {scene.token(4, 9)} 0 0 :{nick}\r\n",
    ]
    turns = [ask(line) for line in scene.pick(login, ["".join(login)])]
    turns += [answer(f":{server} NOTICE AUTH :*** Looking up your hostname...\r\n" * scene.often(0.7))]
    welcome = scene.lines(
        lambda: f":{server} {scene.size(1, 376):03} {nick} :{scene.lines(scene.word, 2, 9, ' ')}",
        1,
        16,
        "\r\n",
    )
    turns += [answer(welcome, scene.scale(0.01, 1)), ask(f"MODE {nick} +xi\r\n" * scene.often())]
    turns += [
        ask(f"JOIN {room} {scene.word()}\r\n"),
        answer(f":{nick}!bot@{scene.client.ip} JOIN :{room}\r\n"),
    ]
    for _ in range(scene.number(1, 12)):
        order, output = scene.pick(
            consoles.either(scene), (f"update http://{scene.address()}/{scene.word()}", "ok")
        )
        said = (
            f"{master} PRIVMSG {room} :{scene.one_of('! . !*')}{order}\r\n",
            f"PRIVMSG {room} :{' '.join(output.split())[:200]}\r\n",
        )
        heard, reply = scene.pick(said, (f"PING :{server}\r\n", f"PONG :{server}\r\n"))
        turns += [answer(heard, scene.scale(1, 30)), ask(reply)]
    return Dialogue(scene.port(6667, 6667, 6668, 7000, 8080), turns)


def _heartbeats(scene: Scene) -> Dialogue:
    name, processor = scene.pick("", scene.word(), scene.token(3, 12)), scene.one_of(injections.PROCESSORS)
    hello = [struct.pack(">I", scene.size(1, 300)), bytes([len(name)]), name.encode()]
    beat = bytes(scene.pick(1, 2, 2, 4))
    text = scene.pick(
        f"BUILD {processor}\n", f"\x1b[1;32m[{scene.word()}]\x1b[0m {scene.client.ip} | {processor}\n"
    )
    block = (
        f"Linux 3.{scene.number(2, 18)}".encode().ljust(64, b"\0") + f"1*{scene.size(400, 3000)}MHz".encode()
    )
    opening, beats = scene.pick(
        *[([ask(part) for part in hello], [ask(beat), answer(beat)])] * 2,
        (
            [ask(text)],
            scene.pick(
                [ask("PING\n"), answer("PONG\n")], [answer("PING\n"), ask("PONG\n")], [answer("PING")]
            ),
        ),
        (
            [ask(block.ljust(scene.size(100, 1024), b"\0"))],
            [ask(scene.noise(1, 4) + beat), answer(beat * scene.often())],
        ),
    )
    turns, period = opening, scene.scale(3, 60)
    for number in range(20):
        turns += [beats[0]._replace(pause=period if number else min(period, 10)), *beats[1:]]
        if scene.often(0.1):
            turns.append(
                answer(struct.pack(">HI", scene.number(14, 40), scene.size(10, 600)) + scene.noise(8, 30), 1)
            )
    return Dialogue(scene.port(23, 666, 1312, 443, share=0.25), turns)


def _remote_access(scene: Scene, encodings: list[Callable[[list[str]], bytes]]) -> Dialogue:
    encode, magic = scene.pick(*encodings), scene.pick(scene.token(4, 6).encode(), scene.noise(2, 4))
    frames: list[Callable[[bytes], bytes]] = [
        lambda data: b"%d\0" % len(data) + data,
        lambda data: struct.pack("<I", len(data)) + data,
        lambda data: struct.pack(">I", len(data)) + data,
        lambda data: magic + struct.pack("<II", len(data) + 13, 2 * len(data)) + data,
        lambda data: data + b"\r\n",
    ]
    frame, period = scene.pick(*frames), scene.scale(1, 20)

    def message(*parts: str) -> bytes:
        return frame(encode(list(parts)))

    turns = [answer(message("who") * scene.often(0.2)), ask(message("info", *consoles.inventory(scene)))]
    for _ in range(scene.number(2, 16)):
        command, output = consoles.either(scene)
        turns += scene.pick(
            [answer(message("run", command), period * scene.scale(0.2, 2)), ask(message("out", output))],
            [answer(message("P"), period), ask(message("P"))],
            [ask(message("act", f"{scene.word().title()} - Notepad"), period)],
        )
    return Dialogue(scene.port(443, 80, 1177, 5552, 1604, 8080, share=0.3), turns)


def _text_records(scene: Scene) -> Dialogue:
    gap = scene.pick("|", "|'|'|", "||", "#", "\t", f"<{scene.token(3, 6)}>", "@@")
    return _remote_access(
        scene,
        [
            lambda parts: gap.join(parts).encode(),
            lambda parts: gap.join([parts[0], *(scene.pick(part, b64(part)) for part in parts[1:])]).encode(),
            lambda parts: b64(gap.join(parts)).encode(),
            lambda parts: gap.join(parts).encode().hex().upper().encode(),
            lambda parts: gap.join(parts).encode("utf-16le"),
        ],
    )


def _masked_records(scene: Scene) -> Dialogue:
    key = scene.number(1, 255)
    return _remote_access(
        scene,
        [
            lambda parts: bytes(
                byte ^ key for byte in "".join(part.ljust(32, "\0") for part in parts).encode()
            ),
            lambda parts: zlib.compress("\0".join(parts).encode()),
            lambda parts: scene.noise(len("".join(parts)) // 16 * 16 + 16),
        ],
    )


def _polling(scene: Scene) -> Dialogue:
    client, page, secret = web.Client(scene, named=0.45), web.path(scene), scene.noise(32, 128)
    facts = consoles.inventory(scene)
    style = scene.pick("cookie", "path", "query", "form", "binary", "base64", "json")
    if style == "cookie":
        client.headers["Cookie"] = scene.pick("", "session=", "__id=") + b64(secret)
    report = "&".join(f"{scene.token(1, 4).lower()}={fact.replace(' ', '%20')}" for fact in facts)

    def exchange() -> list[Turn]:
        command, output = consoles.either(scene)
        target, body = {
            "path": (f"/{b64(secret).replace('+', '-').rstrip('=')}/", b""),
            "query": (f"{page}?{scene.pick(report, 'd=' + b64('|'.join(facts)), 'id=' + secret.hex())}", b""),
            "form": (page, scene.pick(report, f"data={b64(output + report)}").encode()),
            "binary": (page, scene.noise(40, 2000)),
            "base64": (page, b64(scene.noise(40, 2000)).encode()),
            "json": (page, json.dumps({"id": facts[0], "data": b64(output + report)}).encode()),
        }.get(style, (page, b""))
        order = scene.pick(
            b"", b"", b"ok", b64(command).encode(), scene.noise(16, 400), b64(scene.noise(16, 900)).encode()
        )
        kind = scene.one_of("text/html text/plain application/octet-stream")
        return client.request(
            target, body, scene.pick(web.FORM, "application/octet-stream")
        ) + client.response(order, kind)

    return client.dialogue((exchange() for _ in range(scene.pick(1, 1, 1, 2, 8))), scene.scale(0.5, 5))


@attack("c2")
def irc_bots(lab: Lab) -> None:
    """Bots join a channel, answer pings and take orders."""
    play(lab, _irc, 40, seconds=_LONG_SECONDS)


@attack("c2")
def bot_heartbeats(lab: Lab) -> None:
    """Bots say a few bytes about themselves, and keep the line open with tiny heartbeats."""
    play(lab, _heartbeats, 40, seconds=_LONG_SECONDS)


@attack("c2")
def text_remote_access(lab: Lab) -> None:
    """Remote access tools exchange framed records of text, base64 or hexadecimal."""
    play(lab, _text_records, seconds=20)


@attack("c2")
def masked_remote_access(lab: Lab) -> None:
    """Remote access tools exchange framed records that are masked, compressed or encrypted."""
    play(lab, _masked_records, seconds=20)


@attack("c2")
def http_polling(lab: Lab) -> None:
    """Implants ask for orders, with their reports encoded in cookies, paths, queries and bodies."""
    play(lab, _polling, 100)
