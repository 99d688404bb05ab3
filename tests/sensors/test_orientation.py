"""Who is the server when the start of a conversation is missing, or stored late."""

import pytest

from redshank.synthetic.conversations import Connection, datagrams
from redshank_core.flows import Trait
from redshank_core.vocabulary import Service
from tests.sensors.builders import CAMERA, CLOUD, T0, counts, ends, flows_of, one_flow

GET, OK = b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n"
SERVER_HELLO = b"\x16\3\3\0\x40\2\0\0\x3c\3\3" + bytes(58)


@pytest.mark.parametrize("client_port", [6667, 6669])
@pytest.mark.parametrize("server_first", [False, True])
@pytest.mark.parametrize(
    ("port", "question", "answer", "service"),
    [
        (1883, b"\xc0\0", b"\x30\6\0\1tabc", Service.MQTT),
        (80, b"....", b"....", Service.HTTP),
        (8080, b"....", b"....", Service.HTTP),
        (9000, GET, OK, Service.HTTP),
        (9000, b"....", OK, Service.HTTP),
        (50_443, b"....", SERVER_HELLO, Service.SSL),
    ],
)
def test_a_client_on_ircs_port_is_no_irc_server(client_port, server_first, port, question, answer, service):
    talk = Connection(T0, CLOUD, client_port, CAMERA, port).ask(question).answer(answer)
    flow = one_flow(talk.packets[server_first:])
    assert (ends(flow), flow["service"]) == ((CLOUD.ip, client_port, CAMERA.ip, port), service)
    assert (counts(flow), flow["dst_payload"], flow["dttl"]) == (
        (2 - server_first, 2),
        len(answer),
        CAMERA.ttl,
    )


def test_irc_is_not_named_by_a_clients_privileged_port():
    assert one_flow(Connection(T0, CLOUD, 194, CAMERA, 9000).open().packets)["service"] == Service.NONE


@pytest.mark.parametrize(
    ("client_port", "port"), [(40_000, 6667), (1883, 6667), (2000, 50_000), (40_000, 80)]
)
@pytest.mark.parametrize(
    ("heard", "said"),
    [
        (b"PING :irc.example\r\n", b"PONG :irc.example\r\n"),
        (b"PING irc.example\n", b"PONG irc.example\n"),
        (b":boss!u@host PRIVMSG #bots :.status\r\n", b"...."),
        (b":irc.example 372 bot :- hello\r\n", b"...."),
        (b"....", b"PRIVMSG #bots :done\r\n"),
    ],
)
def test_irc_is_known_midway_by_its_content_on_any_port(client_port, port, heard, said):
    flow = one_flow(Connection(T0, CAMERA, client_port, CLOUD, port).answer(heard).ask(said).packets)
    assert (ends(flow), flow["service"]) == ((CAMERA.ip, client_port, CLOUD.ip, port), Service.IRC)
    assert flow["traits"] & Trait.SERVICE_SEEN


@pytest.mark.parametrize(
    "line",
    [
        b"PING\r\n",
        b"PING 17\n",
        b"PING 192.0.2.1 (192.0.2.1): 56 data bytes\n",
        b":1000\r\n",
        b"NOTICE this\n",
    ],
)
def test_other_protocols_pings_are_no_irc(line):
    assert one_flow(Connection(T0, CAMERA, 40_000, CLOUD, 4222).ask(line).packets)["service"] == Service.NONE


@pytest.mark.parametrize("port", [443, 853, 1194])
def test_a_udp_session_joined_midway_has_its_server_as_the_destination(port):
    flow = one_flow(datagrams(T0, CLOUD, port, CAMERA, 50_000, b"\x41" * 1200, b"\x42" * 30))
    assert ends(flow) == (CAMERA.ip, 50_000, CLOUD.ip, port)
    assert (flow["src_payload"], flow["dst_payload"], flow["sttl"]) == (30, 1200, CAMERA.ttl)


def test_an_unanswered_datagram_from_a_servers_port_is_its_senders():
    assert ends(one_flow(datagrams(T0, CLOUD, 443, CAMERA, 50_000, b"\x41" * 1200)))[0] == CLOUD.ip


@pytest.mark.parametrize(
    "order",
    [
        (3, 0, 1, 2, 4, 5, 6, 7, 8, 9),
        (1, 2, 3, 0, 4, 5, 6, 7, 8, 9),
        (4, 5, 0, 1, 2, 3, 6, 7, 8, 9),
        (1, 2, 3, 4, 5, 6, 7, 8, 9, 0),
        (1, 4, 5, 8, 0, 2, 3, 6, 7, 9),
        (0, 2, 3, 6, 7, 9, 1, 4, 5, 8),
    ],
    ids=["data", "handshake and data", "the answer", "everything", "the server's side", "the client's side"],
)
def test_a_syn_stored_after_other_packets_opens_the_same_connection(order):
    packets = Connection(T0, CAMERA, 1025, CLOUD, 49_153).open().ask(b"a").answer(b"b").close().packets
    flow = one_flow([packets[index] for index in order])
    assert (ends(flow), counts(flow)) == ((CAMERA.ip, 1025, CLOUD.ip, 49_153), (6, 4))
    assert (flow["stcpb"], flow["sloss"], flow["dloss"]) == (1000, 0, 0)
    assert (flow["synack"], flow["traits"] & Trait.ORIENTED) == (pytest.approx(0.01), Trait.ORIENTED)


def test_a_syn_that_does_not_lead_to_the_data_seen_is_another_connection():
    old = Connection(T0, CAMERA, 1025, CLOUD, 443, seq=5_000_000).ask(b"a")
    assert len(flows_of(old.packets + Connection(T0 + 1, CAMERA, 1025, CLOUD, 443).open().packets)) == 2
