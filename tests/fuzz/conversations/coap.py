from tests import control_messages as m
from tests.sensors.content.operations import over_udp, session


def packets():
    exchanges = ((m.coap(1, b".well-known", b"core"), m.coap(0x84)), m.coap(3, b"light", payload=b"on"))
    stream = (m.coap_over_tcp(0xE1), m.coap_over_tcp(1, b".well-known", b"core"))
    return over_udp(*exchanges, port=5683) + session(*stream, port=5683)
