from tests import control_messages as m
from tests.sensors.content.operations import session


def packets():
    jobs = ((m.S7_READ, m.S7_VALUES), m.S7_WRITE, (m.S7_STOP, m.S7_DONE), m.S7_DOWNLOAD, m.S7_IDENTIFY)
    return session(m.s7_connect(), *jobs, m.s7_plus(0x0542, 0), port=102)
