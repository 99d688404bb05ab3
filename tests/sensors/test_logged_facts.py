import json

import pytest

from redshank_core.addresses import format_address
from redshank_core.errors import InputError
from redshank_core.fact_codes import Body, Protocol, RecordType, Result
from redshank_core.facts import NameSource
from redshank_core.flows import MISSING_FACTS, SECOND, FlowBatch, Missing
from redshank_core.signs import Sign
from sensors.logs import joining
from tests.sensors.builders import CAMERA, HUB, T0, read_paths, write, zeek_row, zeek_tsv
from tests.sensors.content.builders import texts

SERVER = "203.0.113.7"
ENDS = ("id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p")


def ends(port, server, served):
    return dict(zip(ENDS, (CAMERA.ip, port, server, served), strict=True))


def lookup(time, port, name, answers, result="NOERROR"):
    asked = {"proto": "udp", "trans_id": 7, "query": name, "qtype_name": "A"}
    return {"ts": time} | ends(port, HUB.ip, 53) | asked | {"rcode_name": result, "answers": answers}


def request(time, uri, status, types=None):
    asked = {
        "trans_depth": 1,
        "method": "GET",
        "host": "Files.example.com",
        "uri": uri,
        "user_agent": "curl/8.1",
    }
    return (
        {"ts": time}
        | ends(4003, "203.0.113.9", 80)
        | asked
        | {"status_code": status, "resp_mime_types": types}
    )


ZEEK = {
    "conn": [
        zeek_row(T0, proto="udp", **ends(4000, HUB.ip, 53)),
        zeek_row(T0 + 2, **ends(4001, SERVER, 8883)),
        zeek_row(T0 + 4, **ends(4002, "203.0.113.8", 443)),
        zeek_row(T0 + 6, **ends(4003, "203.0.113.9", 80)),
        zeek_row(T0 + 8, **ends(4004, "203.0.113.10", 22)),
    ],
    "dns": [
        lookup(T0, 4000, "mqtt.example.com", ["edge.example.net", SERVER, "2001:db8::7"]),
        lookup(T0 + 0.5, 4000, "gone.example.com", None, "NXDOMAIN"),
    ],
    "ssl": [
        {"ts": T0 + 4.1}
        | ends(4002, "203.0.113.8", 443)
        | {"server_name": "API.example.com", "resumed": "F", "established": "T"}
    ],
    "http": [
        request(T0 + 6.1, "/a?id.orig_h=../../../../etc/passwd", 404),
        request(T0 + 6.2, "/b", 200, ["application/x-executable"]),
    ],
}


def as_tsv(rows):
    flat = [
        {key: ",".join(each) if isinstance(each, list) else each for key, each in row.items()} for row in rows
    ]
    return zeek_tsv(flat, list(rows[0])).encode()


def as_json(rows):
    return "".join(
        json.dumps({k: v for k, v in row.items() if v is not None}) + "\n" for row in rows
    ).encode()


def event(kind, second, port, server, served, content, proto="TCP"):
    where = {"src_ip": CAMERA.ip, "src_port": port, "dest_ip": server, "dest_port": served, "proto": proto}
    return {"timestamp": stamp(second), "event_type": kind} | where | {kind: content}


def stamp(second):
    return f"2023-11-14T22:13:{20 + second:09.6f}+0000"


def eve(version):
    def dns(second, kind, name, **more):
        question = {"rrname": name, "rrtype": "A"}
        if version == 3:
            kind, question = {"query": "request", "answer": "response"}[kind], {"queries": [question]}
            more = {"rcode": "NOERROR"} | more
        return event("dns", second, 4000, HUB.ip, 53, {"type": kind} | question | more, "UDP")

    def http(second, uri, status):
        asked = {
            "hostname": "files.example.com",
            "url": uri,
            "http_user_agent": "curl/8.1",
            "http_method": "GET",
        }
        return event("http", second, 4003, "203.0.113.9", 80, asked | {"status": status})

    answers = [{"rdata": each} for each in ZEEK["dns"][0]["answers"]]
    volume = {"pkts_toserver": 4, "pkts_toclient": 4, "bytes_toserver": 400, "bytes_toclient": 900}
    return as_json(
        [
            dns(0, "query", "mqtt.example.com"),
            dns(0.1, "answer", "mqtt.example.com", rcode="NOERROR", answers=answers),
            dns(0.5, "query", "gone.example.com"),
            dns(0.6, "answer", "gone.example.com", rcode="NXDOMAIN"),
            event("tls", 4.1, 4002, "203.0.113.8", 443, {"sni": "API.example.com"}),
            http(6.1, ZEEK["http"][0]["uri"], 404),
            http(6.2, "/b", 200),
            *(
                event(
                    "flow",
                    30,
                    *(row[name] for name in ENDS[1:]),
                    volume | {"start": stamp(row["ts"] - T0), "end": stamp(row["ts"] - T0 + 1)},
                    row["proto"].upper(),
                )
                for row in ZEEK["conn"]
            ),
        ]
    )


LOGS = {
    "zeek tsv": {f"{name}.log": as_tsv(rows) for name, rows in ZEEK.items()},
    "zeek json": {f"{name}.log": as_json(rows) for name, rows in ZEEK.items()},
    "eve 2": {"eve.json": eve(2)},
    "eve 3": {"eve.json": eve(3)},
}


@pytest.mark.parametrize("form", LOGS)
def test_logs_give_the_facts_that_they_have(tmp_path, form):
    write(tmp_path, LOGS[form])
    source, (dns, mqtt, tls, web, other) = read_paths(tmp_path)
    assert (source.problems.warnings, source.problems.errors) == ([], [])
    assert texts(dns) == ["mqtt.example.com", "gone.example.com"]
    assert dns[["questions", "responses", "failed_lookups", "protocol"]].item() == (2, 2, 1, Protocol.DNS)
    assert (dns["record_types"], dns["results"]) == (RecordType.A, Result.ANSWERED | Result.NO_SUCH_NAME)
    assert [format_address(*each) for each in dns["answers"]] == [SERVER, "2001:db8::7"]
    assert [(*texts(each), each["name_source"]) for each in (mqtt, tls, web)] == [
        ("mqtt.example.com", NameSource.DNS_ANSWER),
        ("api.example.com", NameSource.TLS),
        ("files.example.com", NameSource.HTTP),
    ]
    assert web[["gets", "new_paths", "status_2xx", "not_found"]].item() == (2, 2, 1, 1)
    assert web["src_signs"] & Sign.TRAVERSAL.value
    assert web["response_bodies"] == Body.ELF * form.startswith("zeek")
    assert b"passwd" not in web.tobytes()
    assert not web["missing"] & Missing.REQUESTS and web["missing"] & Missing.SHAPE
    assert other["missing"] & MISSING_FACTS == MISSING_FACTS


def test_facts_meet_their_flows_across_many_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "_BLOCK_ROWS", 16)
    # Each port is used three times.
    asked = [(T0 + 3 * n, 4000 + n % 100, f"host{n}.example.com") for n in range(300)]
    flows = [zeek_row(time, proto="udp", **ends(port, HUB.ip, 53)) for time, port, _ in asked]
    lookups = [lookup(*each, None) for each in asked]
    write(
        tmp_path, {"conn.log": as_tsv(flows), "a.log": as_tsv(lookups[:170]), "b.log": as_tsv(lookups[170:])}
    )
    assert [texts(flow) for flow in read_paths(tmp_path)[1]] == [[name] for *_, name in asked]


def test_a_log_of_facts_alone_is_refused_with_the_remedy(tmp_path):
    write(tmp_path, {"dns.log": as_tsv(ZEEK["dns"])})
    with pytest.raises(InputError, match=r"dns\.log adds to the flows of a conn\.log; give that with it"):
        read_paths(tmp_path / "dns.log")


def test_a_request_that_suricata_logs_when_it_forgets_the_flow_joins_it(tmp_path):
    where = (4003, SERVER, 80)
    request = event("http", 39, *where, {"url": "/", "hostname": "late.example", "http_method": "GET"})
    flow = event(
        "flow", 39, *where, {"pkts_toserver": 4, "bytes_toserver": 400, "start": stamp(1), "end": stamp(2)}
    )
    write(tmp_path, {"eve.json": as_json([each | {"flow_id": 2**50 + 1} for each in (request, flow)])})
    assert [texts(each) for each in read_paths(tmp_path)[1]] == [["late.example"]]


def test_rows_of_logs_that_take_turns_meet_their_flows(tmp_path):
    write(tmp_path, {"conn.log": as_tsv(ZEEK["conn"][2:3])})
    flows, facts = read_paths(tmp_path)[1], joining.LoggedFacts()
    for delay, name in ((100, b"later.example"), (0, b"now.example")):
        row = flows.copy()
        row["end"], row["names"], row["name_source"] = row["start"] + delay * SECOND, name, NameSource.TLS
        facts.hold(row)
    assert facts.attach(FlowBatch(flows, 0)).flows["names"].tolist() == [b"now.example"]
