import pytest

from redshank_core.facts import COUNTS
from tests import control_messages as m
from tests.sensors.content.builders import one_inspected
from tests.sensors.content.operations import counted, session

HELLO = (m.mqtt_connect(), m.mqtt_connack())


def test_a_publication_is_a_write_and_a_delivery_a_read():
    large = m.mqtt_publish(message=b"\x30\2\0\0" * 10_000)
    assert counted(session(HELLO, large, (m.mqtt_publish(), large))) == {"writes": 2, "reads": 1}


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize(
    ("topics", "counts"),
    [
        ([b"hall/#", b"+/state"], {}),
        ([b"hall/light", b"#"], {"subscribes_all": 1}),
        ([b"+/+/#"], {"subscribes_all": 1}),
        ([b"$SYS/#"], {"identifies": 1}),
    ],
)
def test_wildcards(version, topics, counts):
    subscribe = m.mqtt_subscribe(*topics, version=version)
    assert counted(session(m.mqtt_connect(version=version), subscribe)) == counts
    assert counted(session(subscribe, port=1883)) == counts


@pytest.mark.parametrize("options", [{}, {"will": True}, {"version": 5, "will": True}])
def test_a_factory_pair_is_accepted(options):
    packets = session((m.mqtt_connect(b"admin", b"public", **options), m.mqtt_connack()))
    expected = {"logins": 1, "new_logins": 1, "default_logins": 1, "accepted_logins": 1}
    assert counted(packets, COUNTS["logins"]) == expected


def test_a_long_token_is_refused():
    packets = session((m.mqtt_connect(b"me", b"t" * 3000), m.mqtt_connack(5)))
    expected = {"logins": 1, "refused_logins": 1, "refusals": 1}
    assert counted(packets, [*expected, "malformed", "default_logins"]) == expected


def test_an_anonymous_client_does_not_log_in():
    assert not counted(session(HELLO), COUNTS["logins"])


@pytest.mark.parametrize(
    "message", [m.mqtt_publish(b"a/#"), m.mqtt(0x82, b"\0\1\0\x09a"), b"\x30" + b"\xff" * 5]
)
def test_malformed_messages(message):
    assert counted(session(HELLO, message)) == {"malformed": 1}


def test_no_text_is_among_the_facts():
    packets = session(m.mqtt_connect(b"marked", b"marked"), m.mqtt_publish(b"marked", b"marked"))
    assert b"marked" not in one_inspected(packets).tobytes()
