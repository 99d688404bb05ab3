import random
import shutil
import subprocess

import pytest

from redshank.synthetic.conversations import Connection
from redshank_core.fact_codes import Body, IdentitySource, Protocol, RequestTrait
from redshank_core.facts import COUNTS, NameSource
from redshank_core.signs import Sign
from tests.sensors.builders import CAMERA, HUB, T0, read_paths
from tests.sensors.content.builders import inspected, one_inspected, texts
from tests.web import basic, chunked, digest, request, response, talk

CLIMB = "/../../../../etc/hosts"
JPEG = b"\xff\xd8\xff\xe0" + bytes(3000)


def counted(flow, group="requests"):
    return {name: int(flow[name]) for name in COUNTS[group] if flow[name]}


def flow_of(*messages):
    return one_inspected(talk(*messages))


def test_a_request_gives_its_host_its_client_and_counts():
    flow = flow_of(request("/a", "user-agent: curl/8.5.0 (x)", host="Cam.Example.:8000"), response(404))
    assert (flow["protocol"], flow["name_source"]) == (Protocol.HTTP, NameSource.HTTP)
    assert (texts(flow), texts(flow, "identity")) == (["cam.example"], ["curl/8.5.0"])
    assert flow["identity_source"] == IdentitySource.USER_AGENT
    assert flow["request_traits"] == RequestTrait.COMMAND_LINE_CLIENT
    assert counted(flow) == {"gets": 1, "new_paths": 1, "status_4xx": 1, "not_found": 1}


@pytest.mark.parametrize(
    "host", ["10.0.0.1:80", "[fd00::1]", None, "${jndi:x}", "a;reboot", "a b", "a" * 254]
)
def test_only_a_plausible_host_is_a_name(host):
    flow = flow_of(request("/", "User-Agent: x';reboot", host=host))
    assert (texts(flow), texts(flow, "identity")) == ([], [])
    assert flow["request_traits"] == RequestTrait.BARE_ADDRESS


def test_a_browser_is_more_than_its_user_agent():
    agent = "User-Agent: Mozilla/5.0 (X11)"
    assert flow_of(request("/", agent))["request_traits"] == 0
    flow = flow_of(request("/", agent, "Accept-Language: en", "Referer: x"), response(200, "Set-Cookie: a"))
    assert flow["request_traits"] == RequestTrait.BROWSER | RequestTrait.REFERRED | RequestTrait.COOKIE_SET


@pytest.mark.parametrize("size", [1, 7, 100, 1460])
def test_pipelined_messages_are_followed_however_they_are_cut(size):
    decoy = response(500)
    asked = request("/a", method="HEAD") + request("/a?b", method="PUT", body=request()) + request("/c") * 3
    answered = (
        response(body=b"12345")[:-5]
        + b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No\r\n\r\nHTTP/1.1 304 No\r\nContent-Length: 9\r\n\r\n"
        + chunked(b"<!DOCTYPE html><p>", decoy)
        + response(404, body=decoy)
    )
    connection = Connection(T0, HUB, 40_000, CAMERA, 81, gap=0.001).open()
    for send, stream in ((connection.client, asked), (connection.server, answered)):
        for at in range(0, len(stream), size):
            send("PA", stream[at : at + size])
    flow = one_inspected(connection.packets)
    statuses = {"status_2xx": 3, "status_3xx": 1, "status_4xx": 1, "not_found": 1}
    assert counted(flow) == {"gets": 4, "puts": 1, "new_paths": 2} | statuses
    assert flow["response_bodies"] == Body.HTML | Body.TEXT
    assert not flow["request_traits"] & RequestTrait.MALFORMED


@pytest.mark.parametrize(
    "message",
    [b"GET /a b c HTTP/1.1\r\n\r\n", b"get / HTTP/1.0\n\n", b"GET /\r\n\r\n", b"GET x y HTTP/1.1\r\n"],
)
def test_a_malformed_request_is_read_all_the_same(message):
    flow = flow_of(message)
    assert flow["gets"] == 1
    assert flow["request_traits"] & RequestTrait.MALFORMED


def test_headers_of_any_length_and_odd_methods():
    flow = flow_of(request("/", "Cookie: " + "ab" * 20_000, "Host: late.example", method="BREW", host=None))
    assert (texts(flow), flow["other_methods"]) == (["late.example"], 1)
    assert flow["request_traits"] & RequestTrait.OVERSIZED


@pytest.mark.parametrize(
    "message", [b"GET key\r\n", b"OPTIONS sip:a@b SIP/2.0\r\n\r\n", random.Random(1).randbytes(900)]
)
def test_other_protocols_are_not_http(message):
    assert flow_of(message)["protocol"] not in (Protocol.HTTP, Protocol.RTSP)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b"\x7fELF\1\1\1" + bytes(40), Body.ELF),
        (b"MZ\x90\0" + bytes(40), Body.PE),
        (b"MZab is only text", Body.TEXT),
        (b"#!/bin/sh\n", Body.SCRIPT),
        (b"PK\3\4" + bytes(40), Body.ARCHIVE),
        (b"\x27\x05\x19\x56" + bytes(40), Body.FIRMWARE),
        (JPEG, Body.MEDIA),
        (b"\r\n<?xml version='1.0'?>", Body.XML),
        (b'{"a": 1}', Body.JSON),
        (bytes(range(50)), Body.BINARY),
    ],
)
def test_a_body_is_typed_by_its_bytes_and_not_its_label(body, kind):
    flow = flow_of(request(method="POST", body=body), response(200, "Content-Type: image/png", body=body))
    assert (flow["request_bodies"], flow["response_bodies"]) == (kind, kind)


def test_a_compressed_page_is_no_archive():
    flow = flow_of(request(), response(200, "Content-Encoding: gzip", body=b"\x1f\x8b\x08" + bytes(40)))
    assert flow["response_bodies"] == 0


def test_patterns_pass_over_media_and_see_the_next_request():
    upload = request(method="PUT", body=JPEG + CLIMB.encode())
    assert flow_of(upload)["src_signs"] == 0
    assert flow_of(upload, response(), request(CLIMB))["src_signs"] & Sign.TRAVERSAL.value


def test_each_request_renews_the_budget_of_the_patterns():
    flow = flow_of(request(method="POST", body=b"a b " * 20_000), response(), request(CLIMB))
    assert flow["src_signs"] & Sign.TRAVERSAL.value


def test_the_next_message_is_found_after_a_loss():
    packets = talk(request(), chunked(*[b"a" * 100] * 40), request("/b"), response(404))
    del packets[6]
    assert sum(inspected(packets)["not_found"]) == 1


def test_what_follows_an_upgrade_is_not_a_request():
    flow = flow_of(request("/", "Upgrade: websocket"), response(101), b"\x81\x7e" + CLIMB.encode() * 4)
    assert flow["request_traits"] == RequestTrait.UPGRADE | RequestTrait.NO_USER_AGENT
    assert counted(flow) == {"gets": 1, "new_paths": 1}


def test_basic_logins():
    messages = []
    for password, status in (("wrong", 401), ("wrong", 401), ("12345", 200)):
        messages += [request("/", basic("admin", password)), response(status)]
    flow = flow_of(request(), response(401), *messages)
    expected = {"logins": 3, "new_logins": 2, "default_logins": 1, "refused_logins": 2, "accepted_logins": 1}
    assert counted(flow, "logins") == expected


@pytest.mark.parametrize(
    "message",
    [
        request("/in?user=admin&pwd=12345"),
        request(method="POST", body=b"token=1&form%5Busername%5D=admin&form%5BPassword%5D=12345"),
        request(method="POST", body=b'{"userName": "admin", "password": "12345"}'),
        request(method="POST", body=b"<in><user>admin</user><password>12345</password></in>"),
    ],
)
def test_logins_in_fields(message):
    flow = flow_of(request("/?bypass=1&passive=2"), response(401), message, response())
    assert counted(flow, "logins") == {"logins": 1, "new_logins": 1, "default_logins": 1}
    assert flow["request_traits"] & RequestTrait.FORM_LOGIN


def test_rtsp_with_digest_logins_and_interleaved_media():
    def describe(proof):
        return request("rtsp://cam/1", digest("admin", proof), method="DESCRIBE", version="RTSP/1.0")

    media = (b"$\0\x07\xd0" + bytes(2000)) * 3
    flow = flow_of(
        describe(1), response(401, version="RTSP/1.0"), describe(2), media + response(version="RTSP/1.0")
    )
    assert (flow["protocol"], flow["gets"]) == (Protocol.RTSP, 2)
    assert counted(flow, "logins") == {
        "logins": 2,
        "new_logins": 1,
        "refused_logins": 1,
        "accepted_logins": 1,
    }
    assert flow["request_traits"] & RequestTrait.HASHED_LOGIN


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize("name", ["mixed-web-browsing.pcap", "http-pipelined.pcap"])
def test_requests_responses_and_hosts_are_those_of_tshark(data, name):
    path, fields = data / "formats" / name, ("http.request.method", "http.response.code", "http.host")
    command = ["tshark", "-nr", path, "-Y", "tcp && http", "-Tfields", *(f"-e{each}" for each in fields)]
    rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    methods, codes, hosts = (
        [each for cell in column for each in cell.split(",") if each]
        for column in zip(*(row.split("\t") for row in rows), strict=True)
    )
    _, flows = read_paths(path)
    assert flows["gets"].sum() == methods.count("GET") > 0
    for hundred in "2345":
        assert flows[f"status_{hundred}xx"].sum() == sum(code[0] == hundred for code in codes)
    assert {texts(flow)[0] for flow in flows if flow["name_source"] == NameSource.HTTP} == set(hosts)
