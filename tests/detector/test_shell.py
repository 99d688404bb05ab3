import pytest

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.payloads import tls_record
from redshank_core.incident import Kind, Outcome, Severity
from simulation.metering import metered
from tests.detector.builders import CAMERA, HOME, LAPTOP, START, STRANGER, cut, detect, final, new_detector
from tests.sensors.content.hellos import client_hello, hello_with, records
from tests.terminals import OPTIONS, connect, ftp, http, keys, telnet

ID = b"uid=0(root) gid=0(root)\n"
LISTING = b"total 8\ndrwxr-xr-x 2 root root 4096 Jan  1 00:00 bin\n"
CMD = b"Microsoft Windows [Version 6.1.7601]\r\nCopyright (c) 2009\r\n\r\nC:\\Windows\\system32>"
FACTORY, OWN = (b"root", b"vizxv"), (b"root", b"a long secret")


def out(port=4444, time=START):
    return connect(time, CAMERA, STRANGER, port)


def into(port=4444, client=STRANGER, time=START):
    return connect(time, client, CAMERA, port)


def rules(packets):
    return [each.evidence.rule for each in detect(packets) if each.kind == Kind.SHELL]


def encrypted(*rounds, name=None, port=8443):
    """Each round is a pause, the size of what the server then says, and the size of the answer."""
    talk = out(port).ask(records(client_hello(name) if name else hello_with({}))).answer(tls_record(1400))
    talk.ask(tls_record(80))
    for pause, order, answer in rounds:
        talk.wait(pause).answer(tls_record(order)).ask(tls_record(answer))
    return talk.packets


def polled():
    return http(out(80), b"whoami") + http(out(80, START + 1), body=b"ann\n")


SHELLS = {
    "bash": ("reverse_shell", out().ask(b"www-data@cam:/var/www$ ").packets),
    "no prompt": ("reverse_shell", out(443).answer(b"whoami\n").ask(b"root\n").packets),
    "cmd.exe": ("reverse_shell", out(53).ask(CMD).packets),
    "to telnet's port": ("reverse_shell", out(23).ask(b"/bin/sh: 0: can't access tty\n").packets),
    "unlisted commands": (
        "reverse_shell",
        out().wait(2).answer(b"ll\n").ask(LISTING).wait(3).answer(b"ll x\n").ask(LISTING).packets,
    ),
    "udp": ("reverse_shell", datagrams(START, CAMERA, 40_000, STRANGER, 4444, b"sh-4.3# ", b"id\n")),
    "bound": ("bind_shell", into().ask(b"id\n").answer(ID).packets),
    "powershell": ("bind_shell", into(client=LAPTOP).answer(b"PS C:\\Users\\ann> ").packets),
    "telnetd with no login": ("bind_shell", into(9999).answer(OPTIONS).answer(b"\r\n/ # ").packets),
    "behind a password": (
        "bind_shell",
        into().answer(b"Password: ").ask(b"x\n").answer(b"bash-4.2# ").packets,
    ),
    "in ftp's socket": ("bind_shell", ftp(into(21), OWN).ask(b"id\n").answer(ID).packets),
    "parameter": ("web_shell", http(into(80), b"<html>" + LISTING, path="/a.php?cmd=ls+-l")),
    "encoded": ("web_shell", http(into(80), ID, body=b"x=aWQ=")),
    "one-liner": ("web_shell", http(into(80), b"->|", body=b"p=@eval(base64_decode($_POST[z0]));&z0=QQ")),
    "in tls": ("encrypted_shell", encrypted((2, 25, 60), (3, 31, 900), (1, 26, 24))),
    "polling": ("polling_shell", polled()),
}
HARMLESS = {
    "telnet": telnet(into(23), accepted=OWN).ask(b"id\r\n").answer(ID).wait(90).answer(b"/ # ").packets,
    "console server": telnet(into(7001, LAPTOP), accepted=OWN, by_key=True).packets,
    "telnet under way": keys(Connection(START, LAPTOP, 40_000, CAMERA, 7001), b"ls", True)
    .answer(b"\n/ # ")
    .packets,
    "rlogin": into(513, LAPTOP).ask(b"\0ann\0ann\0xterm/38400\0").answer(b"\0ann@cam:~$ ").packets,
    "instrument": into(5025, LAPTOP).answer(b"> ").wait(2).ask(b"id\n").answer(b"PSU 4\r\n> ").packets,
    "mail": out(25).answer(b"220 mx ESMTP\r\n").ask(b"EHLO a\r\n").ask(b"Subject: help\r\n\r\n" + ID).packets,
    "page": http(out(80), b"<html><pre>root@cam:~# id\n" + ID + b"root@cam:~# ", host="example.com"),
    "listing": out(50_000).answer(LISTING).close().packets,
    "monitor": into(6556, LAPTOP).ask(b"report\n").answer(b"Linux cam 3.10.14 #1\n" + LISTING).packets,
    "echo service": into(7).ask(b"whoami\n").answer(b"whoami\n").packets,
    "probe for a web shell": http(into(80), b"<html>Welcome", path="/shell.php?cmd=whoami"),
    "diagnostics": http(out(80), body=b"log=Linux cam 3.10.14 #1", host="example.com"),
    "heartbeats in tls": encrypted(*[(5, 24, 200)] * 3),
    "a named cloud's orders": encrypted((2, 25, 60), (3, 31, 900), (1, 26, 24), name="hub.example.com"),
    "a broker's orders": encrypted((2, 25, 60), (3, 31, 900), (1, 26, 24), port=8883),
    "recorder": http(into(80, LAPTOP), headers="Authorization: Basic YWRtaW46YWRtaW4=\r\n"),
    "factory password refused": telnet(into(23), FACTORY, accepted=OWN).packets,
    "factory password inside": telnet(into(23, LAPTOP), accepted=FACTORY).packets,
    "public ftp": ftp(out(21), accepted=(b"guest", b"guest")).packets,
}


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_is_found(name):
    rule, packets = SHELLS[name]
    assert rules(packets) == [rule]


@pytest.mark.parametrize("name", HARMLESS)
def test_what_looks_like_one_is_not(name):
    assert rules(HARMLESS[name]) == []


@pytest.mark.parametrize("name", ["bash", "bound", "parameter", "polling"])
def test_the_sentence_says_who_is_in_command(name):
    (incident,) = (each for each in detect(SHELLS[name][1]) if each.kind == Kind.SHELL)
    assert incident.summary.startswith(STRANGER.ip)
    assert (incident.severity, incident.outcome) == (Severity.CRITICAL, Outcome.SUCCEEDED)


def test_polling_is_found_across_batches():
    detector = new_detector()
    told = [
        each
        for batch in cut(metered(polled()), [1])
        for each in detector.process("lab", HOME, batch).incidents
    ]
    assert [each.evidence.rule for each in final(told)] == ["polling_shell"]


@pytest.mark.parametrize(
    "packets",
    [
        telnet(into(23), (b"admin", b"admin"), accepted=FACTORY).packets,
        telnet(out(2323), accepted=FACTORY).packets,
        ftp(into(21), accepted=FACTORY).packets,
        http(into(80), headers="Authorization: Basic YWRtaW46YWRtaW4=\r\n"),
    ],
    ids=["telnet", "spreading", "ftp", "http"],
)
def test_a_factory_password_that_works_is_found(packets):
    assert rules(packets) == ["default_login"]
