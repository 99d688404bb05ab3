from redshank.synthetic.conversations import datagrams
from tests import control_messages as m
from tests.detector.builders import LAPTOP, START, STRANGER, joined, neighbours
from tests.detector.controllers import PLC, POLL, rules, told, visit

NAME, ASK = "identity_sweep", (m.MODBUS_IDENTIFY, m.modbus(43, b"\x0e\1\1\0\0\1\0\4Acme"))


def tour(*exchanges):
    return joined(visit(n, LAPTOP, *exchanges, server=host) for n, host in enumerate(neighbours(8)))


def test_many_controllers_are_asked():
    (incident,) = told(NAME, tour(ASK))
    assert incident.src_ip == LAPTOP.ip
    assert "8 hosts" in incident.summary


def test_a_driver_asks_before_it_polls():
    assert not told(NAME, tour(ASK, *[POLL] * 10))


def test_a_tool_browses_what_answered_its_broadcast():
    ask = (m.enip(0x63), m.enip(0x63, bytes(40)))
    asked = (datagrams(START + n, LAPTOP, 40_000, host, 44818, *ask) for n, host in enumerate(neighbours(20)))
    assert not told(NAME, joined(asked))


def test_an_outsider_matters_once_it_is_answered():
    assert rules(NAME, visit(0, STRANGER, ASK)) == ["outside_identification"]
    assert not told(NAME, datagrams(START, STRANGER, 40_000, PLC, 44818, m.enip(0x63)))
