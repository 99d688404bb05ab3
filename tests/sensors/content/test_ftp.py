import pytest

from redshank_core.fact_codes import Protocol
from tests.detector.builders import sent_by
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import one_inspected
from tests.terminals import connect, ftp

COUNTS = ["protocol", "logins", "new_logins", "default_logins", "accepted_logins", "refused_logins"]


@pytest.mark.parametrize("port", [21, 2121])
def test_logins_are_counted_on_any_port(port):
    talk = ftp(connect(T0, HUB, CAMERA, port), (b"ann", b"a"), (b"ann", b"a"), accepted=(b"admin", b"admin"))
    talk.ask(b"SITE X\r\n").answer(b"530 Not for you\r\n")
    assert one_inspected(talk.packets)[COUNTS].item() == (Protocol.FTP, 3, 2, 1, 1, 2)
    assert one_inspected(sent_by(talk.packets, CAMERA))[COUNTS].item() == (Protocol.FTP, 0, 0, 0, 1, 2)


def test_lines_may_be_split_or_joined():
    talk = connect(T0, HUB, CAMERA, 2121).answer(b"220 Ready\r\n").ask(b"us").ask(b"er admin\npass ad")
    talk.ask(b"min\r\n").answer(b"331 Password?\r\n23").answer(b"0 Go on\r\n")
    assert one_inspected(talk.packets)[COUNTS].item() == (Protocol.FTP, 1, 1, 1, 1, 0)


@pytest.mark.parametrize(
    ("greeting", "line"), [(b"+OK\r\n", b"USER ann\r\n"), (b"220 mx\r\n", b"EHLO a\r\n")]
)
def test_mail_is_not_ftp(greeting, line):
    talk = connect(T0, HUB, CAMERA, 1100).answer(greeting).ask(line)
    assert one_inspected(talk.packets)["protocol"] == Protocol.NONE
