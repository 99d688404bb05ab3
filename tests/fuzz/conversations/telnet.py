from tests.sensors.builders import CAMERA, HUB, T0
from tests.terminals import connect, telnet


def packets():
    typed = telnet(connect(T0, HUB, CAMERA, 23), (b"ann", b"no"), accepted=(b"root", b"ab\bc"), by_key=True)
    plain = telnet(connect(T0 + 5, HUB, CAMERA, 9527), accepted=(b"admin", b"admin"), negotiated=False)
    return typed.close().packets + plain.close().packets
