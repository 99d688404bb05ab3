from redshank.synthetic.conversations import Connection
from tests.sensors.builders import CAMERA, HUB, T0


def packets():
    talk = Connection(T0, HUB, 40_000, CAMERA, 22).open().answer(b"SSH-").answer(b"2.0-dropbear\r\n")
    return talk.ask(b"SSH-1.99-client\r\n").ask(bytes(range(256))).close().packets
