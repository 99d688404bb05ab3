from redshank.synthetic.packets import Host
from tests.lan_messages import NAK, asking, lease, offering, option, packed
from tests.sensors.builders import CAMERA, HUB, T0


def packets():
    extras = option(252, b"http://wpad/wpad.dat") + b"\0\0" + option(121, bytes(9)) + option(60, b"PXEClient")
    return [
        *lease(T0, HUB, CAMERA, more=extras, relay="10.0.0.1"),
        asking(T0 + 1, CAMERA, wanted=bytes(range(1, 40)), more=option(60, b"udhcp 1.30.1" * 6)),
        offering(T0 + 2, HUB, CAMERA, router="", more=option(52, b"\3"), file=option(3, packed("10.0.0.9"))),
        offering(T0 + 3, Host(HUB.ip, "02:66:00:00:00:01"), CAMERA),
        offering(T0 + 4, HUB, CAMERA, NAK),
    ]
