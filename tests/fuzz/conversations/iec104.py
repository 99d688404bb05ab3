from tests import control_messages as m
from tests.sensors.content.operations import session


def packets():
    commands = ((m.iec104(45), m.iec104(45, 47)), m.iec104(50, element=bytes(5)), m.iec104(120, 13))
    return session((m.IEC104_START, m.IEC104_STARTED), *commands, port=2404)
