import csv
import io
import json
import time

import numpy as np
import pytest

from redshank.output.flow_facts import fact_table
from redshank.output.flow_filter import FlowFilter
from redshank.output.flow_formats import FLOW_WRITERS, FlowFormat
from redshank_core.addresses import parse_address
from redshank_core.errors import InputError
from redshank_core.fact_codes import Protocol, RecordType
from redshank_core.facts import FACTS, NameSource
from redshank_core.flows import FLOW, MISSING_FACTS, SECOND, concat, no_flows
from redshank_core.signs import Sign
from redshank_core.vocabulary import Proto

# 2023-11-14 22:13:20 UTC
T0 = 1_700_000_000


def flow(src="192.168.1.40", dst="203.0.113.9", second=0, **fields):
    row = np.zeros(1, FLOW)
    (row["src_hi"], row["src_lo"]), (row["dst_hi"], row["dst_lo"]) = parse_address(src), parse_address(dst)
    usual = {"start": (T0 + second) * SECOND, "end": (T0 + second + 5) * SECOND, "proto": Proto.TCP}
    for name, value in (usual | {"sport": 40_000, "dport": 443, "spkts": 2, "sbytes": 99} | fields).items():
        row[name] = value
    return row


def named(name, **fields):
    return flow(names=name, name_source=NameSource.TLS, **fields)


def asking(*names):
    return flow(names=b"\n".join(names), name_source=NameSource.QUESTIONS, questions=len(names))


def written(form, *batches):
    FLOW_WRITERS[FlowFormat(form)](map(fact_table, batches), stream := io.BytesIO())
    return stream.getvalue().decode()


def as_json(*flows):
    return list(map(json.loads, written("json", concat(flows)).split("\n")[:-1]))


def as_csv(*flows):
    return list(csv.DictReader(io.StringIO(written("csv", concat(flows)))))


def test_a_line_has_the_usual_fields_and_the_facts_that_hold_something():
    plain, lookup = as_json(flow(), asking(b"a.example", b"b.example"))
    assert plain.pop("community_id").startswith("1:")
    assert plain == {
        **{"start": "2023-11-14T22:13:20.000000Z", "end": "2023-11-14T22:13:25.000000Z"},
        **{"src_ip": "192.168.1.40", "src_port": 40_000, "dest_ip": "203.0.113.9", "dest_port": 443},
        **{"proto": "tcp", "service": None, "state": "INT", "protocol": None, "name": None, "questions": []},
        **{"src_packets": 2, "dest_packets": 0, "src_bytes": 99, "dest_bytes": 0},
    }
    assert (lookup["name"], lookup["question_count"]) == (None, 2)
    assert lookup["questions"] == ["a.example", "b.example"]


def test_codes_are_words_and_a_newer_sensors_stay_numbers():
    known = flow(protocol=Protocol.DNS, record_types=RecordType.A | RecordType.TXT, dst_signs=Sign.TRAVERSAL)
    known, newer = as_json(known, flow(protocol=200, record_types=2**15, src_signs=2**63))
    assert (known["protocol"], known["record_types"], known["dest_signs"]) == (
        "dns",
        ["a", "txt"],
        ["traversal"],
    )
    assert (newer["protocol"], newer["record_types"], newer["src_signs"]) == ("200", ["bit_15"], ["bit_63"])


def test_addresses_are_text():
    answers = [parse_address("192.0.2.1"), parse_address("fd00::1")]
    offer = {"offered_resolver": np.uint64(answers[1]), "offered_router": 0xC0A80101}
    offer |= {"offered_prefix": answers[1][0], "dhcp_options": b"\1\3\xfc", "src_mac": 0x0200C0A80128}
    _, row = as_json(flow(), flow("fd00::40", answers=np.array(answers, np.uint64), **offer))
    assert (row["src_ip"], row["answers"]) == ("fd00::40", ["192.0.2.1", "fd00::1"])
    assert [row[name] for name in offer] == [
        "fd00::1",
        "192.168.1.1",
        "fd00::",
        [1, 3, 252],
        "02:00:c0:a8:01:28",
    ]


def test_every_fact_is_shown():
    sources = {"name_source": NameSource.TLS, "names": b"a"}
    base = sources | {"first_sizes": 1, "src_byte_classes": 1, "dst_byte_classes": 1}
    changed = [flow(**base | {name: b"b" if FACTS[name].kind == "S" else 2}) for name in FACTS.names]
    for read in (as_json, as_csv):
        usual, *others = read(flow(**base), *changed)
        assert [name for name, row in zip(FACTS.names, others, strict=True) if row == usual] == []


def test_what_a_source_lacks_is_null_and_listed():
    flows = concat([flow(missing=MISSING_FACTS), flow(gets=1)])
    assert fact_table(flows).select(["gets", "questions"]).to_pydict() == {
        "gets": [None, 1],
        "questions": [None, []],
    }
    assert [(row["gets"], row["posts"]) for row in as_csv(flows)] == [("", ""), ("1", "0")]
    for lacking in (as_json(flows)[0], as_json(flows[:1])[0]):
        assert (lacking["questions"], "gets" in lacking, "requests" in lacking["missing"]) == (
            [],
            False,
            True,
        )
    assert fact_table(flows).schema == fact_table(flows[:1]).schema == fact_table(no_flows()).schema


def test_a_ping_has_a_type_and_no_ports():
    (row,) = as_json(flow(proto=Proto.ICMP, sport=0, dport=8))
    assert (row["dest_port"], row["icmp_type"]) == (None, 0)


@pytest.mark.parametrize("form", list(FlowFormat))
def test_names_cannot_steer_a_terminal(form):
    hostile = b"a\x1b[2J\r\x7f\x9b\xc2\x9b\xe2\x80\xae\xe2\x80\xa8z"
    text = written(
        form, concat([named(hostile, identity=hostile, dhcp_name=b"x\ny"), asking(hostile, b"\xff")])
    )
    assert text.replace("\n", "").isprintable()
    assert text.count("\n") == 2 + (form != "json")


def test_quotes_and_other_alphabets_come_through():
    name = 'a"b\\c,d küche'
    for read in (as_json, as_csv):
        assert read(named(name.encode()))[0]["name"] == name
    assert as_json(asking(name.encode(), b"\\"))[0]["questions"] == [name, "\\"]


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@sum(a1)", "  =1"])
def test_a_spreadsheet_runs_no_name(formula):
    text = formula.encode()
    server, lookup = as_csv(named(text, identity=text, dhcp_name=text), asking(text, b"b"))
    assert [server[name] for name in ("name", "identity", "dhcp_name")] == [f"'{formula}"] * 3
    assert lookup["questions"] == f"'{formula}|b"


def test_the_table_has_one_heading_and_keeps_its_columns():
    first = named(b"api.example", src="fd00::40", protocol=Protocol.TLS, gets=2, src_patterns=b"one\ntwo")
    assert written("table", first, no_flows(), flow(proto=Proto.ARP)).splitlines() == [
        "START (UTC)          PROTOCOL  SOURCE            DESTINATION      PACKETS  BYTES  NAME AND FACTS",
        "2023-11-14 22:13:20  tcp/tls   [fd00::40]:40000  203.0.113.9:443        2     99  api.example"
        "  gets=2 src_patterns=one,two",
        "2023-11-14 22:13:20  arp       192.168.1.40      203.0.113.9            2     99",
    ]


def test_no_flows_leave_only_the_csv_header():
    assert [written(form, no_flows()).count("\n") for form in FlowFormat] == [0, 0, 1]


def kept(flows, **filters):
    return [len(FlowFilter(**filters).apply(each)) for each in flows]


@pytest.mark.parametrize(
    "typed", ["vendor.example", "Vendor.EXAMPLE.", "*.vendor.example", " .vendor.example"]
)
def test_a_name_takes_all_below_it(typed):
    fitting = [
        named(b"vendor.example"),
        named(b"\xff.b.vendor.example"),
        asking(b"a", b"vendor.example", b"b"),
    ]
    others = [named(b"myvendor.example"), named(b"vendor.example.net"), named(b"vendorXexample"), flow()]
    assert kept(fitting + others, names=[typed]) == [1] * 3 + [0] * 4


@pytest.mark.parametrize(
    "typed", ["https://vendor.example/a?b=c", "vendor.example:443", "other.example, vendor.example,"]
)
def test_a_name_may_be_pasted_as_a_url_or_a_list(typed):
    assert kept([named(b"api.vendor.example"), named(b"example"), flow()], names=[typed]) == [1, 0, 0]


def test_a_name_with_a_urls_characters_is_still_found():
    assert kept([asking(b"hp 4/5, hall:2.local")], names=["HP 4/5, hall:2.local"]) == [1]


def test_a_name_beyond_ascii_is_found_in_either_spelling():
    assert kept(
        [named(b"xn--kche-0ra.example"), named("küche.example".encode())], names=["KÜCHE.example"]
    ) == [1, 1]


def test_hosts_and_ports_fit_either_side_and_filters_add_up():
    flows = [flow(), flow("203.0.113.9", "10.0.0.1", sport=443, dport=5), flow("fd00::40", proto=Proto.ICMP6)]
    assert kept(flows, hosts=["192.168.1.40", "FD00:0::40"]) == [1, 0, 1]
    assert kept(flows, hosts=["10.0.0.0/8"]) == [0, 1, 0]
    assert kept(flows, ports=[443]) == [1, 1, 0]
    assert kept(flows, ports=[5], hosts=["192.168.1.40"]) == [0, 0, 0]


@pytest.mark.parametrize(
    "typed",
    [
        "2023-11-14 22:14",
        "2023-11-14t22:14:00z",
        "2023-11-14T23:14+01:00",
        "2023-11-14 22:14 UTC",
        "1700000040",
    ],
)
def test_times_keep_the_flows_that_overlap(typed):
    flows = [flow(second=second) for second in (34, 38, 41)]
    assert (kept(flows, since=typed), kept(flows, until=typed)) == ([0, 1, 1], [1, 1, 0])


def test_times_may_count_back_from_now():
    flows = [flow(second=int(time.time()) - T0 - ago) for ago in (3 * 86_400, 9000, 60)]
    assert kept(flows, since="2h") == kept(flows, since="120 minutes ago", until="now") == [0, 0, 1]
    assert kept(flows, since="yesterday") == [0, 1, 1]
    assert kept(flows, since="0001-01-01", until="9999-12-31") == [1, 1, 1]


@pytest.mark.parametrize(
    "filters",
    [
        {"hosts": ["camera"]},
        {"names": ["."]},
        {"since": "soon"},
        {"until": ""},
        {"since": "1h", "until": "2h"},
    ],
)
def test_a_bad_filter_is_refused_by_its_flag(filters):
    with pytest.raises(InputError, match="--" + next(iter(filters)).removesuffix("s")):
        FlowFilter(**filters)
