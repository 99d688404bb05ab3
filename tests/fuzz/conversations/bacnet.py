from tests import control_messages as m
from tests.sensors.content.operations import over_udp


def packets():
    routed = m.bacnet_request(15, network=b"\1\x2c\0\5\1\x09\0\1\1\7\xff")
    refused = (m.bacnet_request(12), m.bacnet(b"\x50\1\x0c\x91\2\x91\x20"))
    return over_udp(m.bacnet(b"\x10\x08"), routed, refused, m.bacnet(b"\x0c\5\1\0\4\7\0"), port=47808)
