"""Vendors' own protocols: heartbeats, lines of text and JSON-RPC."""

import json
import struct
from collections.abc import Callable
from itertools import accumulate
from operator import xor

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless import documents
from simulation.lab.training.harmless.crowd import ANY_PORT, converse, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link

_METHODS = "get_prop set_power Player.GetItem Shelly.GetStatus Server.GetStatus echo monitor printer.info"


def _framing(draw: Draw) -> Callable[[int, int], bytes]:
    """Makes up a protocol. Returns what writes its message of a sequence number and a size."""
    magic, layout = draw.blob(1, 4), draw.choice("<>") + draw.pick("HH II BH HI")
    padding, trailer = bytes(draw.choice([0, 0, 4, 12])), draw.choice([b"", b"", draw.blob(1, 4)])
    bodies: list[Callable[[int], bytes]] = [
        lambda size: draw.fields(size, size),
        lambda size: draw.fields(size, size),
        draw.randbytes,
        lambda size: draw.randbytes(size + -size % 16),
        lambda size: documents.json_text(draw, 1 + size // 30).encode() if size > 12 else b"",
        lambda size: draw.base64(size, size).encode(),
        lambda size: bytes(accumulate(documents.json_text(draw, 1 + size // 30).encode(), xor, initial=171)),
    ]
    body = draw.choice(bodies)

    def message(number: int, size: int) -> bytes:
        content = body(size)[:1300]
        return magic + struct.pack(layout, number % 256, len(content)) + padding + content + trailer

    return message


def heartbeats(link: Link, low: float = 0.3, high: float = 8) -> None:
    draw, message = link.draw, _framing(link.draw)
    if draw.maybe(0.7):
        link.ask(message(0, draw.size(16, 500)), message(0, draw.size(4, 300)))
    ping, pong, answered = draw.size(1, 200), draw.size(1, 120), draw.maybe(0.8)
    for turn in link.turns(40, low, high):
        link.send(message(turn, draw.size(20, 900) if draw.maybe(0.15) else ping))
        if answered:
            link.reply(message(turn, pong))
        if draw.maybe(0.08):
            link.reply(message(turn, draw.size(8, 300)))
            link.send(message(turn, 4))


def _slow_heartbeats(link: Link) -> None:
    heartbeats(link, 10, 55)


@service(ANY_PORT, 9999, 6668, 8000, 37777, outside=0.3)
def _binary_calls(link: Link) -> None:
    draw, message = link.draw, _framing(link.draw)
    for turn in link.turns(20, 0.005, 1):
        link.ask(message(turn, draw.size(4, 400)), message(turn, draw.size(4, 1300)))


@service(55443, 9090, 1705, 6640, 4028, ANY_PORT, outside=0.2)
def _json_rpc(link: Link) -> None:
    draw = link.draw
    version, end = draw.choice([{}, {"jsonrpc": "2.0"}]), draw.choice(["\n", "\r\n", ""])
    for turn in link.turns(15, 0.1, 5):
        values = [draw.word() for _ in range(draw.randrange(4))]
        call = version | {"id": turn + 1, "method": draw.pick(_METHODS), "params": values}
        result = draw.choice(['["ok"]', "true", documents.json_text(draw, 8)])
        link.ask(json.dumps(call) + end, f'{{"id":{turn + 1},"result":{result}}}{end}')
        if draw.maybe(0.2):
            link.reply(f'{{"method":"props","params":{documents.json_text(draw, 4)}}}{end}')


@service(5025, 3493, 6600, 4001, 2003, 10110, 23, ANY_PORT, outside=0.15)
def _lines(link: Link) -> None:
    """Instruments, power supplies, players, receivers and serial lines."""
    draw, kind = link.draw, link.draw.randrange(7)
    if draw.maybe(0.3):
        link.reply(f"OK {draw.brand().upper()} {draw.version()}\r\n")
    for _ in link.turns(30, 0.1, 4):
        word, number = draw.word(), draw.uniform(0, 250)
        question, answer = [
            (f"MEAS:{word[:4].upper()}?\n", f"{number:+.6E}\n"),
            (f"GET VAR ups {word}.level\n", f'VAR ups {word}.level "{number:.1f}"\n'),
            (f"{word}\n", f"{documents.settings(draw, 15)}OK\n"),
            (f"AT+{word[:4].upper()}?\r", f"\r\n+{word[:4].upper()}: {number:.0f},0\r\n\r\nOK\r\n"),
            (f"{draw.words(3, 5, '.')} {number:.2f} {draw.epoch()}\n", ""),
            ("", f"$GPGGA,{draw.epoch() % 240000},{number * 20:.3f},N,{number:.3f},E,1,08,0.9,M,,*47\r\n"),
            ("PING\r\n", "PONG\r\n"),
        ][kind]
        link.ask(question, answer)


@service(5222, outside=1)
def _xmpp(link: Link) -> None:
    draw = link.draw
    stream = f"<stream:stream to='{draw.name()}' xmlns='jabber:client' version='1.0'>"
    link.ask(stream, f"{stream}<stream:features><mechanism>PLAIN</mechanism></stream:features>")
    link.ask(f"<auth mechanism='PLAIN'>{draw.base64(20, 60)}</auth>", "<success/>")
    for turn in link.turns(10, 1, 8):
        link.ask(f"<iq id='{turn}' type='get'><ping xmlns='urn:xmpp:ping'/></iq>", f"<iq id='{turn}'/>")


@ordinary
def vendor_streams(lab: Lab) -> None:
    """Devices send binary heartbeats and calls by TCP, each in a made-up protocol of its own."""
    converse(lab, service(ANY_PORT, ANY_PORT, 443, 80, outside=0.8)(heartbeats), _binary_calls, flows=110)


@ordinary
def vendor_datagrams(lab: Lab) -> None:
    """Devices send plain and encrypted datagrams to their clouds and hubs, not all of them answered."""
    converse(lab, service(ANY_PORT, ANY_PORT, 32100, 10001, udp=True, outside=0.7)(heartbeats), flows=110)


@ordinary
def vendor_held(lab: Lab) -> None:
    """Devices keep in touch with their clouds for minutes, by TCP and UDP."""
    services = (service(ANY_PORT, udp=udp, outside=0.8)(_slow_heartbeats) for udp in (False, True))
    converse(lab, *services, flows=60, seconds=125)


@ordinary
def text_protocols(lab: Lab) -> None:
    """JSON-RPC to lamps and players, lines of text to instruments, and XMPP."""
    converse(lab, _json_rpc, _json_rpc, _lines, _lines, _lines, _xmpp)
