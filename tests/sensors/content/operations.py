"""Conversations of the control protocols, and what is counted in them."""

from redshank.synthetic.conversations import Connection, datagrams
from redshank_core.facts import COUNTS
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import one_inspected

OPERATIONS = [name for name in COUNTS["operations"] if not name.startswith("new_")]


def session(*exchanges, port=9000):
    """An exchange is a request, or a request and its answer."""
    talk = Connection(T0, CAMERA, 40_000, HUB, port).open()
    for exchange in exchanges:
        request, answer = exchange if isinstance(exchange, tuple) else (exchange, b"")
        talk.ask(request).answer(answer)
    return talk.close().packets


def over_udp(*exchanges, port=9000):
    pairs = (exchange if isinstance(exchange, tuple) else (exchange, None) for exchange in exchanges)
    return [
        each
        for n, pair in enumerate(pairs)
        for each in datagrams(T0 + n / 10, CAMERA, 40_000, HUB, port, *pair)
    ]


def counted(packets, names=OPERATIONS):
    flow = one_inspected(packets)
    return {name: int(flow[name]) for name in names if flow[name]}
