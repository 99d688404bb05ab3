import pytest

from tests import control_messages as m
from tests.sensors.content.operations import counted, session


@pytest.mark.parametrize(
    ("message", "count"),
    [
        ((m.S7_READ, m.S7_VALUES), "reads"),
        (m.S7_WRITE, "writes"),
        ((m.S7_STOP, m.S7_DONE), "controls"),
        (m.S7_DOWNLOAD, "programs"),
        (m.S7_IDENTIFY, "identifies"),
        (m.s7_plus(0x054C, 0), "reads"),
        (m.s7_plus(0x0542, 0), "writes"),
        (m.s7_plus(0x04F2, 0x34), "controls"),
        (m.tpkt(m.S7_READ[4:-3]), "malformed"),
    ],
)
def test_a_request_is_counted_by_its_function(message, count):
    assert counted(session(m.s7_connect(), message)) == {count: 1}


def test_setting_up_a_session_is_no_write():
    assert not counted(session(m.s7_plus(0x0542, 0x3A1)))


@pytest.mark.parametrize("answer", [m.s7(2, b"", error=0x81), m.s7(3, b"\4\1", b"\x0a\0\0\0")])
def test_an_error_or_a_missing_item_is_a_refusal(answer):
    assert counted(session((m.S7_READ, answer))) == {"reads": 1, "refusals": 1}


def test_a_fragment_s_data_is_not_taken_for_a_request():
    first, empty = m.tpkt(b"\2\xf0\0" + m.S7_WRITE[7:]), m.tpkt(b"\2\xf0\0")
    assert counted(session(first, m.S7_STOP, empty, m.S7_READ)) == {"writes": 1, "reads": 1}


def test_remote_desktop_and_mms_share_only_the_transport():
    mms = m.s7_connect(1).replace(b"\xc2\2\1", b"\xc2\2\0")
    for opening in (mms, m.tpkt(b"\x0e\xe0\0\0\0\0\0\1\0\x08\0\3\0\0\0")):
        assert not counted(session(opening, port=102), ["protocol"])
