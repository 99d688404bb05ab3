import pytest

from tests import control_messages as m
from tests.sensors.content.operations import counted, over_udp, session


@pytest.mark.parametrize("transport", [session, over_udp])
@pytest.mark.parametrize(
    ("message", "count"),
    [
        (m.DNP3_READ, "reads"),
        (m.dnp3(2, b"\x50\1\0\7\7\0"), "writes"),
        (m.DNP3_OPERATE, "controls"),
        (m.dnp3(13), "controls"),
        (m.dnp3(25, b"\x46\3\x5b\1"), "programs"),
        (m.dnp3(1, b"\0\xfe\6"), "identifies"),
        (m.DNP3_READ[:-1] + b"?", "malformed"),
    ],
)
def test_a_request_is_counted_by_its_function(transport, message, count):
    assert counted(transport((message, m.DNP3_ANSWER))) == {count: 1}


def test_an_unknown_function_is_refused():
    assert counted(session((m.dnp3(99), m.dnp3(129, b"\0\1")))) == {"refusals": 1}


def test_stations_are_counted_from_link_frames_alone():
    probes = b"".join(m.dnp3(None, station=n) for n in range(100))
    assert counted(session(probes), ["new_units", "reads"]) == {"new_units": 100}
