import pytest

from tests import control_messages as m
from tests.sensors.content.operations import counted, over_udp, session

READ, WRITE, IDENTITY = m.cip(0x4C), m.cip(0x4D), b"\x20\1\x24\1"


@pytest.mark.parametrize(
    ("message", "counts"),
    [
        (READ, {"reads": 1}),
        (m.cip_routed(WRITE), {"writes": 1}),
        (m.cip_routed(m.cip_bundle(READ, WRITE, READ)), {"reads": 2, "writes": 1}),
        (m.cip(0x05, IDENTITY), {"controls": 1}),
        (m.cip(0x01, IDENTITY), {"identifies": 1}),
        (m.cip(0x4D, b"\x20\xa1\x24\1"), {"programs": 1}),
        (m.cip(0x4B, b"\x20\x67\x24\1", b"\7" + bytes(6) + b"\x0f\0\1\0\x80\1"), {"controls": 1}),
        # The code that writes to a tag closes a connection here.
        (m.cip(0x4E, b"\x20\6\x24\1"), {}),
        (b"\x4c\x40ab", {"malformed": 1}),
    ],
)
def test_a_request_is_counted_by_its_service_and_class(message, counts):
    assert counted(session(m.enip_message(message))) == counts


def test_a_datagram_asks_for_identity():
    assert counted(over_udp((m.enip(0x63), m.enip(0x63, bytes(40))))) == {"identifies": 1}


def test_a_partial_answer_is_no_refusal():
    exchanges = [(m.enip_message(READ), m.enip_message(bytes([0xCC, 0, status, 0]))) for status in (0, 6, 5)]
    assert counted(session(*exchanges)) == {"reads": 3, "refusals": 1}


def test_slots_are_units():
    probes = (m.enip_message(m.cip_routed(m.cip(1, IDENTITY), slot)) for slot in range(5))
    assert counted(session(*probes), ["new_units"]) == {"new_units": 5}
