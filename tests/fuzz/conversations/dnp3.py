from tests import control_messages as m
from tests.sensors.content.operations import over_udp, session


def packets():
    exchanges = (m.dnp3(None), (m.DNP3_READ, m.DNP3_ANSWER), m.DNP3_OPERATE, m.dnp3(13))
    return session(*exchanges, port=20000) + over_udp(*exchanges)
