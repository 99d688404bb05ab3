from redshank_core.incident import Kind
from tests import control_messages as m
from tests.detector.builders import LAPTOP, joined
from tests.detector.controllers import BROKER, PANEL, told, visit

NAME, HELLO = "message_flood", (m.mqtt_connect(), m.mqtt_connack())


def publishing(per_second):
    bursts = [(m.mqtt_publish(b"a", b"1") * (per_second // 5), b"")] * 100
    return visit(0, LAPTOP, HELLO, *bursts, server=BROKER, port=1883, gap=0.2 / 3)


def test_a_client_floods_its_broker():
    (incident,) = told(NAME, publishing(1000))
    assert (incident.kind, incident.src_ip, incident.dest_ip) == (Kind.FLOOD, LAPTOP.ip, BROKER.ip)


def test_a_busy_client_is_no_flood():
    assert not told(NAME, publishing(100))


def test_remote_outputs_are_written_in_every_cycle():
    assert not told(NAME, visit(0, PANEL, *[(m.MODBUS_WRITE * 100, b"")] * 100, gap=0.2 / 3))


def test_connections_and_guesses_are_left_to_other_detections():
    def connections(count, pause, exchange):
        return joined(visit(n * pause, LAPTOP, exchange(n), server=BROKER, port=1883) for n in range(count))

    assert told("flood", connections(1000, 0.015, lambda n: HELLO))
    assert told(
        "brute_force", connections(20, 1, lambda n: (m.mqtt_connect(b"a", b"%d" % n), m.mqtt_connack(5)))
    )
