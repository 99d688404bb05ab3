from redshank.synthetic.conversations import Connection, datagrams
from tests.sensors.builders import CAMERA, HUB, T0


def packets():
    talk = Connection(T0, CAMERA, 40_000, HUB, 9000).open().ask(b"hello %2e").retransmit(0.2)
    talk.answer(bytes(range(256)) * 30).ask(b"../" * 200).close()
    return talk.packets + datagrams(T0 + 1, CAMERA, 40_001, HUB, 9000, b"ping", b"pong")
