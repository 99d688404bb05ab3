import pytest

from redshank.synthetic import attacks
from redshank.synthetic.conversations import Connection
from redshank.synthetic.payloads import http_request, http_response, mqtt_connect
from tests.detector.builders import CAMERA, LAPTOP, LATER, PLUG, START, detect, outline, polling, sent_by


@pytest.mark.parametrize("service", attacks.LOGIN_PORTS)
def test_a_dozen_tries_in_a_minute_and_a_half(service):
    (incident,) = detect(attacks.guessing(START, LAPTOP, CAMERA, service, tries=12, rate=1 / 8))
    assert outline([incident]) == [("brute_force", LAPTOP.ip, CAMERA.ip)]
    assert (incident.flow_count, incident.src_verified) == (12, True)


def test_fast_guessing_is_neither_a_flood_nor_a_new_behaviour_as_well():
    packets = polling(PLUG) + attacks.guessing(LATER, PLUG, CAMERA, "telnet", tries=1000, rate=200)
    assert outline(detect(packets)) == [("brute_force", PLUG.ip, CAMERA.ip)]


def test_guessing_in_a_capture_of_one_direction():
    packets = sent_by(attacks.guessing(START, LAPTOP, CAMERA), LAPTOP)
    assert outline(detect(packets)) == [("brute_force", LAPTOP.ip, CAMERA.ip)]


def test_a_few_mistyped_passwords_raise_nothing():
    assert detect(attacks.guessing(START, LAPTOP, CAMERA, tries=5)) == []


def test_a_client_that_connects_for_each_mqtt_message_raises_nothing():
    packets = []
    for n in range(100):
        connection = Connection(START + 2 * n, PLUG, 4000 + n, LAPTOP, 1883).open().ask(mqtt_connect("plug"))
        packets += connection.answer(b"\x20\x02\x00\x00").ask(b"\x30\x05\x00\x01ton").close().packets
    assert detect(packets) == []


def test_a_poller_that_is_challenged_before_each_request_raises_nothing():
    packets = []
    for n in range(200):
        status = "200 OK" if n % 2 else "401 Unauthorized"
        connection = Connection(START + n, LAPTOP, 4000 + n, CAMERA, 80).open().ask(http_request())
        packets += connection.answer(http_response(100, status)).close().packets
    assert detect(packets) == []
