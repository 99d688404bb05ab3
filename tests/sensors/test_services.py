import random

import pytest

from redshank.synthetic import payloads
from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import dhcp, pcap
from redshank_core.flows import Trait
from redshank_core.vocabulary import Service
from tests.sensors.builders import CAMERA, HUB, T0, decode, flows_of, one_flow

ODD_PORT = 34_567
STREAMS = [
    (Service.HTTP, payloads.http_request()),
    (Service.HTTP, b"POST /a-line-that-the-snap-length-cut"),
    (Service.RTSP, b"OPTIONS rtsp://camera/live RTSP/1.0\r\nCSeq: 1\r\n\r\n"),
    (Service.SSL, payloads.tls_record(60)),
    (Service.SSH, b"SSH-2.0-dropbear\r\n"),
    (Service.MQTT, payloads.mqtt_connect("plug")),
    (Service.MODBUS, bytes.fromhex("000100000006010300000002")),
    (Service.TELNET, b"\xff\xfd\x18\xff\xfd\x20"),
    (Service.FTP, b"220 (vsFTPd 3.0)\r\n"),
    (Service.SMTP, b"220 mail.example ESMTP\r\n"),
    (Service.POP3, b"+OK ready\r\n"),
    (Service.IRC, b"NICK bot\r\n"),
]
DATAGRAMS = [
    (Service.DNS, payloads.dns_query("cloud.example")),
    (Service.NTP, payloads.NTP_REQUEST),
    (Service.SSDP, b"M-SEARCH * HTTP/1.1\r\n\r\n"),
    (Service.SNMP, bytes.fromhex("302602010104067075626c6963a019")),
    (Service.COAP, b"\x41\x01\x12\x34\x7a\xb4temp"),
    (Service.DHCP, dhcp(CAMERA, name=b"camera")),
]


def call(port=ODD_PORT, time=T0, sport=50_000):
    return Connection(time, CAMERA, sport, HUB, port).open()


@pytest.mark.parametrize(("service", "payload"), STREAMS)
@pytest.mark.parametrize("port", [ODD_PORT, 25])
def test_a_streams_payload_decides_on_any_port(service, payload, port):
    flow = one_flow(call(port).ask(payload).packets)
    assert (flow["service"], flow["traits"] & Trait.SERVICE_SEEN) == (service, Trait.SERVICE_SEEN)


@pytest.mark.parametrize(("service", "payload"), DATAGRAMS)
def test_a_datagrams_payload_decides_on_any_port(service, payload):
    assert one_flow(datagrams(T0, CAMERA, 50_000, HUB, ODD_PORT, payload))["service"] == service


def test_dns_on_its_multicast_port_is_mdns():
    assert (
        one_flow(datagrams(T0, CAMERA, 5353, HUB, 5353, payloads.dns_query("a.local")))["service"]
        == Service.MDNS
    )


@pytest.mark.parametrize(
    ("port", "service"),
    [(1883, Service.MQTT), (502, Service.MODBUS), (23, Service.TELNET), (ODD_PORT, Service.NONE)],
)
def test_without_payload_the_port_decides(port, service):
    flow = one_flow(call(port).packets)
    assert (flow["service"], flow["traits"] & Trait.SERVICE_SEEN) == (service, 0)


def test_random_payload_is_hardly_ever_taken_for_a_service():
    chance = random.Random(0)
    packets = []
    for index in range(2000):
        payload = chance.randbytes(chance.choice([12, 48, 200]))
        packets += datagrams(T0, CAMERA, 10_000 + index, HUB, ODD_PORT, payload)
        packets += Connection(T0, CAMERA, 10_000 + index, HUB, ODD_PORT).client("PA", payload).packets
    assert (flows_of(packets)["service"] != Service.NONE).sum() <= 2


@pytest.mark.parametrize(
    "payload", [payload for _, payload in STREAMS + DATAGRAMS] + [b"227 (1,2,3,4,5,6)\r\n"]
)
def test_a_payload_cut_anywhere_is_not_read_past_its_end(payload):
    for size in range(len(payload)):
        assert len(decode(pcap(call().client("PA", payload[:size]).packets))) == 4
        assert len(decode(pcap(datagrams(T0, CAMERA, 50_000, HUB, ODD_PORT, payload[:size])))) == 1


def test_http_requests_and_response_bodies_are_counted():
    talk = call().ask(payloads.http_request("/a") + payloads.http_request("/b"))
    talk.answer(payloads.http_response(5000)).answer(payloads.http_response(10))
    flow = one_flow(talk.client("PA", payloads.http_request("/c")).retransmit(0.3).packets)
    assert (flow["http_requests"], flow["http_body_bytes"]) == (3, 5010)


def test_response_headers_that_span_segments_are_no_body():
    response = b"HTTP/1.1 200 OK\r\nCookie: " + b"c" * 3000 + b"\r\n\r\n" + b"x" * 77
    assert one_flow(call().ask(payloads.http_request()).answer(response).packets)["http_body_bytes"] == 77


@pytest.mark.parametrize(
    "reply", [b"227 Entering Passive Mode (192,168,1,10,195,80).\r\n", b"229 OK (|||50000|)\r\n"]
)
def test_an_ftp_login_and_its_data_connection_are_recognised(reply):
    control = call(21).ask(b"USER a\r\n").answer(b"331 Password\r\n").ask(b"PASS b\r\n").answer(reply)
    transfer = call(50_000, T0 + 1, 50_001).answer(payloads.http_response(10))
    flows = flows_of(control.packets + transfer.packets)
    assert flows["service"].tolist() == [Service.FTP, Service.FTP_DATA]
    assert (flows["ftp_logins"].tolist(), flows["http_body_bytes"].sum()) == ([1, 0], 0)


def test_a_pop3_password_is_no_ftp_login():
    assert one_flow(call().answer(b"+OK\x20hi\r\n").ask(b"PASS b\r\n").packets)["ftp_logins"] == 0


@pytest.mark.parametrize(
    ("port", "reply", "failures"),
    [
        (21, b"530 Login incorrect.\r\n", 2),
        (21, b"230 Welcome\r\n", 0),
        (23, b"\r\nLogin incorrect\r\n", 2),
        (80, payloads.http_response(0, "401 Unauthorized"), 2),
        (1883, b"\x20\x02\x00\x05", 2),
        (1883, b"\x20\x02\x00\x00", 0),
    ],
)
def test_refused_logins_are_counted(port, reply, failures):
    assert one_flow(call(port).answer(reply).answer(reply).packets)["login_failures"] == failures
