import random

from tests.dns_messages import echo
from tests.sensors.builders import CAMERA, CAMERA6, HUB, HUB6, T0


def packets():
    rng = random.Random(0)
    exchanges = [
        (bytes(range(56)), True),
        (b"abcdefghijklmnopqrstuvwabcdefghi", None),
        (b"x", b"id\n"),
        (rng.randbytes(300), rng.randbytes(90)),
        *((bytes(16) + rng.randbytes(8) * 5, True) for _ in range(2)),
    ]
    return [
        packet
        for number, exchange in enumerate(exchanges * 2)
        for packet in echo(
            T0 + number, *((CAMERA, HUB) if number < 6 else (CAMERA6, HUB6)), *exchange, number
        )
    ]
