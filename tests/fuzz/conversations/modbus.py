from tests import control_messages as m
from tests.sensors.content.operations import over_udp, session


def packets():
    poll = (m.modbus_read(), m.MODBUS_VALUES)
    changes = (m.MODBUS_WRITE, m.modbus(16, b"\0\0\0\1\2\0\7"), m.MODBUS_LISTEN_ONLY, m.modbus(90, b"\1\x41"))
    missing = (m.modbus_read(9), m.modbus_exception(3, 2))
    return session(poll, missing, *changes, m.MODBUS_IDENTIFY, port=502) + over_udp(poll)
