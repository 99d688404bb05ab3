import random

import pytest

from redshank_core.fact_codes import Protocol
from tests.detector.builders import sent_by
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import inspected, one_inspected
from tests.terminals import OPTIONS, connect, telnet

COUNTS = ["logins", "new_logins", "default_logins", "accepted_logins", "refused_logins"]
WRONG, FACTORY = (b"root", b"guess"), (b"root", b"xc3511")


def call(port=23, time=T0):
    return connect(time, HUB, CAMERA, port)


def counts(packets):
    return one_inspected(packets)[COUNTS].item()


@pytest.mark.parametrize("by_key", [False, True])
@pytest.mark.parametrize(("port", "negotiated"), [(23, True), (9527, True), (9527, False)])
def test_logins_are_counted_however_they_are_typed(by_key, port, negotiated):
    talk = telnet(call(port), WRONG, WRONG, accepted=FACTORY, by_key=by_key, negotiated=negotiated)
    assert one_inspected(talk.packets)["protocol"] == Protocol.TELNET
    assert counts(talk.packets) == (3, 2, 1, 1, 2)


def test_a_pair_is_not_new_in_the_next_connection():
    packets = [each for n in range(2) for each in telnet(call(time=T0 + n), WRONG).close().packets]
    assert inspected(packets)["new_logins"].tolist() == [1, 0]


def test_a_key_can_be_taken_back():
    talk = telnet(call(), accepted=(b"rooy\x7ft", b"xc99\b\b3511"), by_key=True)
    assert counts(talk.packets) == (1, 1, 1, 1, 0)


def test_a_new_prompt_is_a_refusal():
    talk = call().answer(OPTIONS + b"Password: ").ask(b"a\r\n").answer(b"\r\nPassword: ").ask(b"b\r\n")
    assert counts(talk.answer(b"\r\nRouter>").packets) == (2, 2, 0, 1, 1)


def test_an_account_may_have_no_password():
    assert counts(call().answer(b"login: ").ask(b"root\r\n").answer(b"\r\n# ").packets) == (1, 1, 1, 1, 0)


def test_a_password_within_a_session_is_no_login():
    talk = telnet(call(), accepted=WRONG).ask(b"su\r\n").answer(b"Password: ").ask(b"root\r\n")
    assert counts(talk.answer(b"su: Authentication failure\r\n$ ").packets) == (1, 1, 0, 1, 0)


def test_either_direction_alone_tells_its_half():
    packets = telnet(call(), WRONG, accepted=FACTORY).packets
    assert counts(sent_by(packets, CAMERA)) == (0, 0, 0, 1, 1)
    assert counts(sent_by(telnet(call(), accepted=FACTORY).packets, HUB)) == (1, 1, 1, 0, 0)


@pytest.mark.parametrize(
    "greeting", [b"Password: ", random.Random(1).randbytes(9000)], ids=["backdoor", "noise"]
)
def test_other_streams_are_not_telnet(greeting):
    assert one_inspected(call(31_337).answer(greeting).packets)["protocol"] == Protocol.NONE
