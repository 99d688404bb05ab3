import pytest

from redshank.synthetic.conversations import Connection
from redshank.synthetic.payloads import tls_record
from redshank_core.incident import Kind, Outcome, Severity
from tests.detector.builders import CAMERA, START, STRANGER, detect, joined, outline, outside
from tests.sensors.content.hellos import client_hello, records
from tests.terminals import connect, http

SUBSCRIBE = b'{"id":1,"method":"mining.subscribe","params":[]}\n'
NOTIFY = b'{"id":null,"method":"mining.notify","params":["4f"]}\n'
MINER, BOT = [(Kind.MINING, CAMERA.ip, STRANGER.ip)], [(Kind.BEACON, CAMERA.ip, STRANGER.ip)]


def out(port):
    return connect(START, CAMERA, STRANGER, port)


def held(name, port):
    talk = out(port).ask(records(client_hello(name))).answer(tls_record(2000))
    for _ in range(6):
        talk.wait(25).answer(tls_record(400))
    return talk.packets


def test_a_miner_that_is_given_work():
    (incident,) = incidents = detect(out(25).ask(SUBSCRIBE).answer(NOTIFY).packets)
    assert outline(incidents) == MINER
    assert incident.outcome == Outcome.SUCCEEDED
    assert f"worked for a mining pool at {STRANGER.ip} on port 25:" in incident.summary
    assert (incident.response.block, incident.response.block_if_confirmed) == ((), (STRANGER.ip,))


def test_many_pools_are_told_as_many():
    calls = (Connection(START + n, CAMERA, 40_000 + n, outside(f"185.1.2.{n + 1}"), 3333) for n in range(4))
    (incident,) = detect(joined(each.open().ask(SUBSCRIBE).answer(NOTIFY).packets for each in calls))
    assert "worked for mining pools at 4 hosts on port 3333:" in incident.summary


@pytest.mark.parametrize(
    "packets",
    [
        Connection(START, CAMERA, 1030, STRANGER, 45_700).answer(NOTIFY).packets,
        http(out(8332), b'{"result":null}', body=b'{"method":"getwork","params":[]}'),
        held("xmr-eu.pool.example", 14_433),
        held("stratum.example.com", 443),
    ],
    ids=["under way", "getwork", "coin and pool", "stratum on 443"],
)
def test_other_miners(packets):
    assert outline(detect(packets)) == MINER


@pytest.mark.parametrize(
    "packets",
    [
        out(23).ask(b"\0\0\0\1").ask(b"\x0atelnet.arm").packets,
        out(666).ask(b"BUILD MIPS\n").packets,
        out(8067).ask(b"NICK [USA|XP|482913]\r\nUSER a 0 0 :a\r\n").packets,
    ],
    ids=["mirai", "gafgyt", "irc"],
)
def test_a_bot_checks_in(packets):
    assert outline(detect(packets)) == BOT


def test_a_bot_that_is_given_an_order_is_critical():
    (incident,) = incidents = detect(out(666).ask(b"hi\n").answer(b"!* UDP 203.0.113.9 80 60\n").packets)
    assert outline(incidents) == BOT
    assert incident.severity == Severity.CRITICAL


@pytest.mark.parametrize(
    "packets",
    [
        connect(START, STRANGER, CAMERA, 8080).ask(SUBSCRIBE).close().packets,
        connect(START, STRANGER, CAMERA, 8080).ask(b"156\0ll|'|'|SGFj").close().packets,
        http(out(80), b"<html><pre>" + SUBSCRIBE + NOTIFY, host="example.com"),
        held("pool.heater.example", 8884),
        out(6667).ask(b"NICK ann\r\nUSER ann 0 * :Ann\r\n").answer(b":b PRIVMSG #c :!seen bob\r\n").packets,
        out(9000).ask(b"\0\0\0\1\x67\x42\0\x1e").packets,
    ],
    ids=["probe for pools", "probe for controllers", "article", "swimming pool", "chat", "video"],
)
def test_what_looks_like_either_raises_nothing(packets):
    assert detect(packets) == []
