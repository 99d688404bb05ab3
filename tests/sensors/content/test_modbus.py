import pytest

from redshank.synthetic.conversations import Connection
from tests import control_messages as m
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.operations import counted, over_udp, session

POLL = (m.modbus_read(), m.MODBUS_VALUES)


@pytest.mark.parametrize(
    ("message", "count"),
    [
        (m.modbus(16, b"\0\0\0\1\2\0\7"), "writes"),
        (m.MODBUS_LISTEN_ONLY, "controls"),
        (m.modbus(90, b"\1\x41\xff\0"), "controls"),
        (m.modbus(90, b"\1\x30\0\1"), "programs"),
        (m.MODBUS_IDENTIFY, "identifies"),
        (m.modbus(3), "malformed"),
    ],
)
def test_a_request_is_counted_by_its_function(message, count):
    assert counted(session(POLL, message)) == {"reads": 1, count: 1}


@pytest.mark.parametrize("transport", [session, over_udp])
def test_a_write_and_its_echo_are_one_write(transport):
    assert counted(transport((m.MODBUS_WRITE, m.MODBUS_WRITE), port=502)) == {"writes": 1}


def test_padding_does_not_hide_a_write():
    assert counted(session(m.modbus(6, bytes(6)), port=502)) == {"writes": 1, "malformed": 1}


def test_being_busy_is_no_refusal():
    answers = [(m.modbus_read(), m.modbus_exception(3, code)) for code in (6, 1)]
    assert counted(session(*answers)) == {"reads": 2, "refusals": 1}


def test_a_gateway_that_dials_its_master_sends_no_malformed_requests():
    talk = Connection(T0, CAMERA, 40_000, HUB, 9000).open().answer(m.modbus_read()).ask(m.MODBUS_VALUES)
    assert counted(talk.packets) == {"reads": 1}


def test_only_different_units_and_missing_addresses_are_new():
    misses = [(m.modbus_read(n % 5, unit=n % 2), m.modbus_exception(3, 2)) for n in range(40)]
    assert counted(session(*misses), ["new_functions", "new_units"]) == {"new_functions": 1, "new_units": 2}
    misses = [(m.modbus_read(n % 5), m.modbus_exception(3, 2)) for n in range(40)]
    assert counted(session(*misses), ["new_paths"]) == {"new_paths": 5}
    assert not counted(session(*((m.modbus_read(n), m.MODBUS_VALUES) for n in range(9))), ["new_paths"])
