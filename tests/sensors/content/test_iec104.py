import pytest

from tests import control_messages as m
from tests.sensors.content.operations import counted, session

START = (m.IEC104_START, m.IEC104_STARTED)


@pytest.mark.parametrize(
    ("kind", "element", "count"),
    [(100, b"\x14", "reads"), (50, bytes(5), "writes"), (45, b"\1", "controls"), (105, b"\1", "controls")],
)
def test_a_command_counts_once_with_its_confirmation(kind, element, count):
    assert counted(session(START, (m.iec104(kind, 6, element), m.iec104(kind, 7, element)))) == {count: 1}


@pytest.mark.parametrize("cause", [0x47, 44, 47])
def test_a_negative_confirmation_is_a_refusal(cause):
    assert counted(session((m.iec104(45), m.iec104(45, cause)))) == {"controls": 1, "refusals": 1}


def test_measurements_are_no_operations():
    assert not counted(session((m.IEC104_START, m.iec104(1, 3) * 3)))


def test_an_unknown_link_frame_is_malformed():
    assert counted(session(START, b"\x68\4\xff\0\0\0")) == {"malformed": 1}
