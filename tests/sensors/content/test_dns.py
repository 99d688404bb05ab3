import random
import shutil
import subprocess

import pytest

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Host, Packet, udp_frame
from redshank_core.addresses import format_address
from redshank_core.fact_codes import IdentitySource, Protocol, RecordType, Result
from redshank_core.facts import NameSource
from redshank_core.flows import concat
from sensors.replay import Replay
from sensors.settings import SensorSettings
from tests import dns_messages as dns
from tests.dns_messages import address, framed, message, query, record, response
from tests.sensors.builders import CAMERA, CLOUD, HUB, T0
from tests.sensors.content.builders import inspected, one_inspected, texts

NAME, MDNS_GROUP = "api.vendor.example", Host("224.0.0.251")
HERE, THERE = address("203.0.113.9"), address("203.0.113.10")


def exchange(*messages, port=53, gap=0.01):
    """The camera sends the queries and the hub the responses, all between the same ports."""
    asks, answers = (CAMERA, 40_000, HUB, port), (HUB, port, CAMERA, 40_000)
    return [
        Packet(T0 + number * gap, udp_frame(*(answers if each[2] & 0x80 else asks), each))
        for number, each in enumerate(messages)
    ]


def answers_of(flow):
    return [format_address(*halves) for halves in flow["answers"] if halves.any()]


@pytest.mark.parametrize("port", [53, 5353, 8053])
def test_a_lookup_is_read_on_any_port(port):
    alias = record(dns.CNAME, dns.wire("edge.cdn.example"))
    found = [address(ip, "edge.cdn.example") for ip in ("203.0.113.9", "2001:db8::1", "203.0.113.11")]
    flow = one_inspected(exchange(query("API.Vendor.example"), response(NAME, alias, *found), port=port))
    assert (flow["protocol"], flow["name_source"], texts(flow)) == (
        Protocol.DNS,
        NameSource.QUESTIONS,
        [NAME],
    )
    assert (flow["questions"], flow["question_bytes"], flow["responses"]) == (1, len(NAME), 1)
    assert (flow["answer_bytes"], flow["unasked_responses"]) == (18 + 4 + 16 + 4, 0)
    assert flow["record_types"] == RecordType.A
    assert flow["results"] == Result.ANSWERED | Result.RECURSION_AVAILABLE
    assert answers_of(flow) == ["203.0.113.9", "2001:db8::1"]


def test_a_connection_is_named_after_the_question_that_led_to_its_address():
    alias = record(dns.CNAME, dns.wire("edge.cdn.example"))
    lookup = exchange(query(NAME), response(NAME, alias, THERE, address(CLOUD.ip, "edge.cdn.example")))
    _, call = inspected(lookup + Connection(T0 + 1, CAMERA, 40_001, CLOUD, 9000).open().packets)
    assert (call["name_source"], texts(call)) == (NameSource.DNS_ANSWER, [NAME])


@pytest.mark.parametrize(
    ("flags", "result"),
    [
        (0x8000, Result.NO_DATA),
        (0x8403, Result.NO_SUCH_NAME | Result.AUTHORITATIVE),
        (0x8005, Result.REFUSED),
    ],
)
def test_a_response_alone_tells_its_question_and_result(flags, result):
    flow = one_inspected(exchange(response(NAME, kind=dns.TXT, flags=flags)))
    assert (texts(flow), flow["questions"], flow["record_types"]) == ([NAME], 1, RecordType.TXT)
    assert (flow["results"], flow["unasked_responses"]) == (result, 0)
    assert flow["failed_lookups"] == bool(result & Result.NO_SUCH_NAME)


def test_odd_bytes_types_and_classes_are_read():
    flow = one_inspected(exchange(query("a\0\n\xe9B.t.example", kind=65_399, group=7), port=9999))
    assert (bytes(flow["names"]), flow["record_types"]) == (b"a??\xe9b.t.example", RecordType.OTHER)


def test_no_long_question_is_lost():
    names = [".".join([f"{number:063}"] * 3 + ["x" * 61]) for number in range(5)]
    flows = inspected(exchange(*(query(name, ident=number) for number, name in enumerate(names))))
    assert [name for flow in flows for name in texts(flow)] == names


MANY = [f"host{number}.example" for number in range(40)]
EXCHANGES = {
    "pipelined": (
        [query(name, ident=n) for n, name in enumerate(MANY)]
        + [response(name, HERE, ident=n) for n, name in reversed(list(enumerate(MANY)))],
        (0, 0),
    ),
    "retried": ([query(NAME), query(NAME), response(NAME, HERE), response(NAME, THERE)], (0, 0)),
    "copied": (
        [query(NAME), response(NAME, HERE, THERE), response(NAME, THERE, address(CLOUD.ip, ttl=5))],
        (0, 0),
    ),
    "failed first": ([query(NAME), response(NAME, flags=dns.SERVER_FAILED), response(NAME, HERE)], (0, 0)),
    "refused without the question": ([query(NAME), message(0x8005)], (0, 0)),
    "asked before the capture": ([query(NAME), response("other.example", HERE, ident=9)], (0, 0)),
    "raced": ([query(NAME), response(NAME, HERE), response(NAME, THERE)], (0, 1)),
    "denied": ([query(NAME), response(NAME, flags=dns.NO_SUCH_NAME), response(NAME, HERE)], (0, 1)),
    "ids guessed": ([query(NAME), *(response(NAME, HERE, ident=n) for n in range(2, 7))], (5, 0)),
    "another question": ([query(NAME), response("other.example", HERE)], (1, 0)),
}


@pytest.mark.parametrize("name", EXCHANGES)
def test_unasked_and_conflicting_responses(name):
    messages, expected = EXCHANGES[name]
    flows = inspected(exchange(*messages))
    assert (flows["unasked_responses"].sum(), flows["conflicting_responses"].sum()) == expected


@pytest.mark.parametrize(("port", "size"), [(53, 1), (53, 7), (53, 1000), (8053, 2), (8053, 1000)])
def test_messages_over_tcp_may_be_cut_anywhere(port, size):
    talk = Connection(T0, CAMERA, 40_000, HUB, port).open()
    asked = framed(query(NAME), query("b.example", ident=2))
    for at in range(0, len(asked), size):
        talk.ask(asked[at : at + size])
    talk.answer(
        framed(response(NAME, *[record(dns.TXT, bytes(200))] * 60), response("b.example", HERE, ident=2))
    )
    flow = one_inspected(talk.close().packets)
    assert (texts(flow), flow["questions"], flow["responses"]) == ([NAME, "b.example"], 2, 2)
    assert answers_of(flow) == [CLOUD.ip]


def test_mdns_questions_are_listed_once_and_pointers_are_followed():
    asked = message(0, ["_ipp._tcp.local", b"\x04_hap\xc0\x11", dns.ASKED], kind=dns.PTR)
    flow = one_inspected(datagrams(T0, CAMERA, 5353, MDNS_GROUP, 5353, asked))
    assert (flow["protocol"], flow["questions"]) == (Protocol.MDNS, 3)
    assert texts(flow) == ["_ipp._tcp.local", "_hap._tcp.local"]


def test_a_pointer_loop_ends():
    flow = one_inspected(exchange(query(b"\x01a\xc0\x0c")))
    assert set(texts(flow)[0]) == {"a", "."}


def test_an_mdns_response_tells_its_host_and_model_and_no_other_text():
    details = record(dns.TXT, dns.strings(b"pw=secret", b"md=0,1,2", b"model=Cam 3"), "Door._hap._tcp.local")
    announced = message(0x8400, answers=[details], additions=[address(CAMERA.ip, "Door.local")])
    flow = one_inspected(datagrams(T0, CAMERA, 5353, MDNS_GROUP, 5353, announced))
    assert (flow["name_source"], texts(flow)) == (NameSource.CLAIMS, ["door.local"])
    assert (flow["identity_source"], texts(flow, "identity")) == (IdentitySource.MDNS_MODEL, ["Cam 3"])
    assert flow["results"] & Result.OWN_ADDRESS
    assert b"secret" not in flow.tobytes()


@pytest.mark.parametrize(
    ("protocol", "port", "claim"),
    [
        (Protocol.LLMNR, 5355, response("WPAD", address(HUB.ip), flags=0x8000)),
        (
            Protocol.NBNS,
            137,
            message(0x8500, answers=[record(dns.NB, b"\0\0" + HUB.address, dns.netbios("WPAD"))]),
        ),
    ],
)
def test_local_responses_claim_names(protocol, port, claim):
    flow = one_inspected(exchange(claim, port=port))
    assert (flow["protocol"], flow["name_source"], texts(flow)) == (protocol, NameSource.CLAIMS, ["wpad"])
    assert (answers_of(flow), flow["questions"], flow["unasked_responses"]) == ([HUB.ip], 0, 0)
    assert flow["results"] & Result.OWN_ADDRESS


def test_a_netbios_registration_is_no_question():
    asked, registered = (
        message(flags, [dns.netbios(name)], kind=dns.NB) for flags, name in ((0x110, "NAS 1"), (0x2910, "ME"))
    )
    flow = one_inspected(exchange(asked, registered, port=137))
    assert (texts(flow), flow["questions"]) == (["nas 1"], 1)


@pytest.mark.parametrize("port", [53, 137, 5353, 9999])
def test_other_bytes_are_not_taken_for_lookups(port):
    rng = random.Random(port)
    payloads = [bytes(40), *(rng.randbytes(rng.randrange(12, 200)) for _ in range(500))]
    sent = [Packet(T0, udp_frame(CAMERA, 20_000 + n, HUB, port, each)) for n, each in enumerate(payloads)]
    assert not {Protocol.DNS, Protocol.MDNS, Protocol.NBNS} & set(inspected(sent)["protocol"].tolist())


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize(
    "name",
    [
        "formats/mixed-web-browsing.pcap",
        "corpus/benign/thingscope/echo-russia.pcap",
        "corpus/attack/ntop-ndpi/dnscat-exfil.pcap",
    ],
)
def test_the_questions_are_those_that_tshark_shows(data, name):
    command = [
        "tshark",
        "-nr",
        data / name,
        "-Y",
        "dns.flags.response == 0 && !icmp",
        "-Tfields",
        "-edns.qry.name",
    ]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout.lower()
    flows = concat([batch.flows for batch in Replay([str(data / name)], SensorSettings()).batches()])
    asked = flows[flows["name_source"] == NameSource.QUESTIONS]
    assert (
        {name for flow in asked for name in texts(flow)}
        >= set(shown.replace(",", "\n").splitlines())
        != set()
    )
