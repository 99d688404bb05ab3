from tests.sensors.builders import CAMERA, HUB, T0
from tests.terminals import elf, tftp


def packets():
    return tftp(T0, CAMERA, HUB, elf(size=700)) + tftp(T0 + 1, HUB, CAMERA, b"hostname cam\n", 1024, True)
