import pytest

from tests import control_messages as m
from tests.sensors.content.operations import counted, over_udp, session


@pytest.mark.parametrize(
    ("exchange", "counts"),
    [
        ((m.coap(1, b"light"), m.coap(0x45, payload=b"on")), {"reads": 1}),
        (m.coap(3, b"light", payload=b"off"), {"writes": 1}),
        (m.coap(1, b".well-known", b"core"), {"identifies": 1}),
        ((m.coap(4, b"light"), m.coap(0x85)), {"writes": 1, "refusals": 1}),
    ],
)
def test_a_request_is_counted_by_its_method(exchange, counts):
    assert counted(over_udp(exchange)) == counts


def test_an_option_that_overruns_is_malformed():
    assert counted(over_udp(m.coap(1, b"light"), m.coap(1, b"light")[:-1])) == {"reads": 1, "malformed": 1}


def test_different_paths_are_counted():
    requests = (m.coap(1, b"room", b"%d" % (n % 3)) for n in range(9))
    assert counted(over_udp(*requests), ["new_paths"]) == {"new_paths": 3}


def test_a_stream_begins_with_capabilities():
    stream = (
        m.coap_over_tcp(0xE1) + m.coap_over_tcp(1, b".well-known", b"core") + m.coap_over_tcp(2, b"light")
    )
    assert counted(session(stream, port=5683)) == {"identifies": 1, "writes": 1}
