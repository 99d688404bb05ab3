"""A small plant."""

from redshank.synthetic.conversations import Connection
from redshank.synthetic.packets import Host
from tests import control_messages as m
from tests.detector.builders import START, detect

PLC, PANEL, BROKER = Host("192.168.1.50"), Host("192.168.1.51"), Host("192.168.1.52")
POLL, WRITE = (m.modbus_read(), m.MODBUS_VALUES), (m.MODBUS_WRITE, m.MODBUS_WRITE)


def visit(time, client, *exchanges, server=PLC, port=502, gap=0.01):
    """`time` is from the start, and an exchange is a request and its answer."""
    talk = Connection(START + time, client, 32_768 + round(time * 997) % 28_001, server, port, gap).open()
    for request, answer in exchanges:
        talk.ask(request).answer(answer)
    return talk.close().packets


def polls(client, start, end, period=20):
    return [packet for time in range(start, end, period) for packet in visit(time, client, *[POLL] * 3)]


def told(detection, packets):
    incidents = detect(sorted(packets, key=lambda packet: packet.time))
    return [incident for incident in incidents if incident.evidence.detection == detection]


def rules(detection, packets):
    return [incident.evidence.rule for incident in told(detection, packets)]
