import random

from redshank.synthetic.conversations import Connection
from tests import control_messages as m
from tests.detector.builders import CAMERA, GATEWAY, LAPTOP, START, detect, joined
from tests.detector.controllers import BROKER, PANEL, POLL, told, visit

NAME = "malformed_messages"


def test_a_controller_is_fuzzed():
    rng = random.Random(1)
    tries = ((m.modbus(16, rng.randbytes(rng.randrange(40))), m.modbus_exception(16, 3)) for _ in range(40))
    (incident,) = told(NAME, visit(0, LAPTOP, *tries))
    assert incident.src_ip == LAPTOP.ip
    assert "malformed Modbus messages" in incident.summary


def test_a_broker_hangs_up_on_each_try():
    exchanges = ((m.mqtt_connect(), m.mqtt_connack()), (m.mqtt_publish(b"a/\0"), b""))
    assert told(NAME, joined(visit(n, LAPTOP, *exchanges, server=BROKER, port=1883) for n in range(30)))


def test_a_maker_s_dialect_is_answered():
    assert not told(NAME, visit(0, PANEL, *[(m.modbus(3, bytes(6)), m.MODBUS_VALUES)] * 100))


def test_a_few_garbled_frames_among_many():
    garbled = (m.modbus(3, b"?"), m.modbus_exception(3, 3))
    assert not told(NAME, visit(0, PANEL, *([POLL] * 30 + [garbled]) * 25))


def test_a_broker_that_keeps_the_session_takes_the_messages_for_sound():
    talk = Connection(START, CAMERA, 40_000, GATEWAY, 1883).open().ask(m.mqtt_connect())
    for _ in range(200):
        talk.ask(m.mqtt_publish(b"a/\0")).wait(5)
    assert detect(talk.close().packets) == []
