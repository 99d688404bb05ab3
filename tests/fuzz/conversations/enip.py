from tests import control_messages as m
from tests.sensors.content.operations import over_udp, session


def packets():
    pccc = m.cip(0x4B, b"\x21\0\x67\0\x24\1", b"\7" + bytes(6) + b"\x0f\0\1\0\xaa\1")
    messages = (m.cip_routed(m.cip_bundle(m.cip(0x4C), m.cip(0x4D))), pccc, b"\xcc\0\5\0")
    return session(m.enip(0x65, bytes(4)), *map(m.enip_message, messages), port=44818) + over_udp(
        m.enip(0x63)
    )
