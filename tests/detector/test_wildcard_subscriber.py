import pytest

from redshank_core.incident import Severity
from tests import control_messages as m
from tests.detector.builders import DAY, HOUR, LAPTOP, STRANGER, joined
from tests.detector.controllers import BROKER, PANEL, polls, told, visit

NAME = "wildcard_subscriber"


def subscriber(client, *topics, time=0, then=b""):
    exchanges = ((m.mqtt_connect(), m.mqtt_connack()), (m.mqtt_subscribe(*topics) + then, m.mqtt_publish()))
    return visit(time, client, *exchanges, server=BROKER, port=1883)


@pytest.mark.parametrize(
    ("client", "topics", "severities"),
    [
        (STRANGER, [b"#"], [Severity.HIGH]),
        (STRANGER, [b"$SYS/#"], [Severity.HIGH]),
        (LAPTOP, [b"#", b"$SYS/#"], [Severity.MEDIUM]),
        (LAPTOP, [b"#"], [Severity.LOW]),
        (LAPTOP, [b"$SYS/#"], []),
        (STRANGER, [b"hall/#"], []),
    ],
)
def test_it_is_graded_by_evidence(client, topics, severities):
    assert [each.severity for each in told(NAME, subscriber(client, *topics))] == severities


def test_a_hub_publishes_too_but_that_excuses_no_outsider():
    assert not told(NAME, subscriber(LAPTOP, b"#", then=m.mqtt_publish()))
    assert told(NAME, subscriber(STRANGER, b"#", then=m.mqtt_publish()))


def test_a_logger_is_told_of_once():
    daily = joined(subscriber(LAPTOP, b"#", time=day * DAY) for day in range(4))
    assert len(told(NAME, polls(PANEL, 0, 4 * DAY, HOUR) + daily)) == 1
