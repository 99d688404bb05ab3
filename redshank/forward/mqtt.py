"""MQTT 5 at QoS 1. Unlike version 3, its acknowledgement says when the broker has refused a message."""

import time
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from redshank.forward.sender import RefusedError, tls_context
from redshank.forward.settings import Destination
from redshank.output.events import Event, HealthEvent
from redshank_core.errors import InputError
from redshank_core.settings import read_secret


class MqttSender:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._topic = unquote(destination.address.path).strip("/") or "redshank"
        if set("+#") & set(self._topic) or "#" in destination.url.get_secret_value():
            raise InputError("an MQTT topic to publish to has no + or #")
        self._password = read_secret(destination.secret_file) if destination.secret_file else None
        self._tls = tls_context(destination) if destination.scheme == "mqtts" else None

    def send(self, event: Event, line: bytes) -> None:
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
        answers: list[ReasonCode] = []
        client.on_connect = client.on_publish = lambda *arguments: answers.append(arguments[3])
        client.connect_timeout = self._destination.timeout_seconds
        client.username_pw_set(self._destination.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        client.connect(*self._destination.host_and_port)
        try:
            self._await(client, answers)
            client.publish(
                f"{self._topic}/{'health' if isinstance(event, HealthEvent) else 'incidents'}", line, 1
            )
            self._await(client, answers)
        finally:
            client.disconnect()

    def _await(self, client: Client, answers: list[ReasonCode]) -> None:
        deadline = time.monotonic() + self._destination.timeout_seconds
        while not answers:
            if client.loop(0.2) and not answers:
                raise ConnectionError("the MQTT broker hung up")
            if time.monotonic() > deadline:
                raise TimeoutError("the MQTT broker did not answer")
        if (answer := answers.pop()).is_failure:
            raise RefusedError(f"the MQTT broker says: {answer}")
