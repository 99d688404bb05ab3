import random

from redshank.synthetic.conversations import datagrams
from sensors.content.initial_keys import VERSION_2
from tests.fuzz.mutate import mutate
from tests.sensors.builders import CAMERA, CLOUD, T0
from tests.sensors.content.hellos import client_hello, crypto, google_hello, initial


def packets():
    """A damaged packet fails to decrypt, so some have their frames damaged before they are protected."""
    hello, chance = client_hello(), random.Random(0)
    frames = b"\2\5\0\1\0\0\0\1" + crypto(hello, 100) + b"\0\1" + crypto(hello, 0, 100)
    talks = [
        [initial(frames, version=VERSION_2), b"\x40" + bytes(30)],
        [initial(crypto(hello, 100)), initial(crypto(hello, 0, 100), 1)],
        [google_hello()],
        [google_hello(header=b"\xc3Q046\x50connecti\0\0\0\1")],
        *([initial(mutate(chance, frames, [frames])[:1200], size=4)] for _ in range(30)),
    ]
    return [
        packet
        for number, talk in enumerate(talks)
        for each in talk
        for packet in datagrams(T0 + number, CAMERA, 40_000 + number, CLOUD, 443, each)
    ]
