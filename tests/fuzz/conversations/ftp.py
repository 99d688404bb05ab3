from tests.sensors.builders import CAMERA, HUB, T0
from tests.terminals import connect, ftp


def packets():
    talk = ftp(connect(T0, HUB, CAMERA, 21), (b"ann", b""), accepted=(b"admin", b"admin"))
    return talk.ask(b"PASV\r\nPASS\n").answer(b"227 (10,0,0,1,4,1)\r\n").close().packets
