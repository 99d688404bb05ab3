import base64
import random
import string
import struct

import pytest

from redshank_core.incident import Kind
from tests.detector.builders import CAMERA, START, STRANGER, detect, joined, outline
from tests.dns_messages import echo


def pings(count, request, reply=lambda n, rng: True, gap=1):
    rng = random.Random(0)
    return joined(
        echo(START + gap * n, CAMERA, STRANGER, request(n, rng), reply(n, rng), n) for n in range(count)
    )


def stamp(number):
    return struct.pack("<QQ", START + number, 271_828 * number % 10**6)


COMMANDS = (b"whoami\n", b"uname -a\n", b"cat /etc/hostname\n", b"ls -l /var/run\n")
ORDERS = ((b"fetch", b"/var/log/messages"), (b"start", b"./update --now"), (b"store", b"/tmp/settings.cfg"))
TUNNELS = {
    "packets both ways": lambda: pings(3, *[lambda n, rng: rng.randbytes(rng.randrange(60, 400))] * 2),
    "a shell with empty polls": lambda: pings(4, lambda n, rng: b"", lambda n, rng: COMMANDS[n]),
    "an encrypted file": lambda: pings(4, lambda n, rng: rng.randbytes(1000)),
    "a slow file": lambda: pings(8, lambda n, rng: base64.b64encode(rng.randbytes(36)), gap=200),
    "no replies": lambda: pings(5, lambda n, rng: rng.randbytes(200), lambda n, rng: None),
    "patterns of 16": lambda: pings(25, lambda n, rng: stamp(n) + (rng.randbytes(16) * 3)[:40]),
    "patterns of 4": lambda: pings(99, lambda n, rng: stamp(n) + rng.randbytes(4) * 10),
    "padded orders": lambda: pings(3, lambda n, rng: b"".join(each.ljust(200, b"\0") for each in ORDERS[n])),
}


@pytest.mark.parametrize("name", TUNNELS)
def test_data_in_pings_is_one_incident(name):
    assert outline(detect(TUNNELS[name]())) == [(Kind.TUNNEL, CAMERA.ip, STRANGER.ip)]


ORDINARY = {
    "Linux": lambda n, rng: stamp(n) + bytes(range(16, 56)),
    "a steady picture": lambda n, rng: random.Random(1).randbytes(1400),
    "a counter in a text": lambda n, rng: b"%28d bottles of beer on the wall" % (999 - n),
    "random letters": lambda n, rng: "".join(rng.choices(string.ascii_letters, k=56)).encode(),
    "random bytes": lambda n, rng: rng.randbytes(56),
    "stale memory": lambda n, rng: b"".join(rng.randbytes(3) + b"\xb0\x01\0\0\0" for _ in range(7)),
    "a growing size": lambda n, rng: stamp(n) + bytes(at & 0xFF for at in range(16, 100 + 10 * n)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_pings_raise_nothing(name):
    assert detect(pings(120, ORDINARY[name])) == []
