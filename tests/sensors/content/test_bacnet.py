import pytest

from tests import control_messages as m
from tests.sensors.content.operations import counted, over_udp

READ = m.bacnet_request(12)


@pytest.mark.parametrize(
    ("message", "count"),
    [
        (READ, "reads"),
        (m.bacnet_request(15), "writes"),
        (m.bacnet_request(15, network=b"\1\x2c\0\5\1\x09\0\1\1\7\xff"), "writes"),
        (m.bacnet_request(20, b"\x09\0"), "controls"),
        (m.bacnet_request(7), "programs"),
        (m.bacnet(b"\x10\x08"), "identifies"),
        (m.bacnet_request(12, b"\x0c\x02\x3f\xff\xff\x19\x79"), "identifies"),
        (m.bacnet(b"\0\5", network=b"\1\x24\0\5\x60"), "malformed"),
    ],
)
def test_a_request_is_counted_by_its_service(message, count):
    assert counted(over_udp(message)) == {count: 1}


def test_an_error_is_a_refusal():
    assert counted(over_udp((READ, m.bacnet(b"\x50\1\x0c\x91\2\x91\x20")))) == {"reads": 1, "refusals": 1}


def test_a_segmented_request_counts_once():
    segments = (m.bacnet(bytes([0x0C, 5, 1, number, 4, 7, 0])) for number in range(3))
    assert counted(over_udp(*segments)) == {"programs": 1}
