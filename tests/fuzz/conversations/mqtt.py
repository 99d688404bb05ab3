from tests import control_messages as m
from tests.sensors.content.operations import session


def packets():
    hello = (m.mqtt_connect(b"admin", b"public", version=5, will=True), m.mqtt_connack())
    subscribe = (m.mqtt_subscribe(b"+/#", b"$SYS/#", version=5), m.mqtt(0x90, b"\0\1\0\0\x87"))
    return session(hello, subscribe, (m.mqtt_publish(message=bytes(2000)), m.mqtt_publish()), port=1883)
