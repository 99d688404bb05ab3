import pytest

from redshank.synthetic.conversations import datagrams
from redshank.synthetic.packets import Host, Packet, udp_frame
from redshank_core.incident import Kind, Severity
from tests.detector.builders import CAMERA, GATEWAY, LAPTOP, START, detect
from tests.dns_messages import NB, NO_SUCH_NAME, TXT, address, message, netbios, query, record, response
from tests.lan_messages import asking, option

POISONER, WINDOWS, MDNS = Host("192.168.1.66"), Host("192.168.1.67", ttl=128), Host("224.0.0.251")
NAMES = ("printer", "intranet", "files", "backup", "scanner", "wiki", "mail", "share")


def llmnr(time, host, name, at=None):
    answer = response(name, address((at or host).ip), flags=0x8000)
    return Packet(START + time, udp_frame(host, 5355, LAPTOP, 50_000 + int(time), answer))


def nbns(time, host, name, at=None):
    answer = message(0x8500, answers=[record(NB, b"\0\0" + (at or host).address, netbios(name.upper()))])
    return Packet(START + time, udp_frame(host, 137, LAPTOP, 137, answer))


def mdns(time, host, name, at=None, more=()):
    answer = message(0x8400, answers=[address((at or host).ip, f"{name}.local"), *more])
    return Packet(START + time, udp_frame(host, 5353, MDNS, 5353, answer))


def denied(time, name):
    return datagrams(
        START + time, LAPTOP, 40_000, GATEWAY, 53, query(name), response(name, flags=NO_SUCH_NAME)
    )


def only(packets, attacker, severity=Severity.HIGH):
    (incident,) = detect(packets)
    assert (incident.kind, incident.src_ip, incident.severity) == (Kind.SPOOFING, attacker.ip, severity)
    return incident


@pytest.mark.parametrize("answer", [llmnr, nbns, mdns])
def test_one_answer_for_wpad_is_enough(answer):
    assert '"wpad"' in only([answer(0, WINDOWS, "wpad")], WINDOWS).summary


@pytest.mark.parametrize(("answer", "needed"), [(llmnr, 2), (nbns, 4), (mdns, 8)])
def test_a_host_answers_for_unrelated_names(answer, needed):
    answers = [answer(30 * n, WINDOWS, name) for n, name in enumerate(NAMES[:needed])]
    only(answers, WINDOWS)
    assert detect(answers[:-1]) == []


def test_llmnr_answers_that_point_at_an_accomplice():
    only([llmnr(n, WINDOWS, name, CAMERA) for n, name in enumerate(NAMES)], WINDOWS)


@pytest.mark.parametrize("hint", [denied(0, "filse.corp.example"), [nbns(0.5, POISONER, "filse")]])
@pytest.mark.parametrize("end", [2, 100])
def test_one_name_is_a_hint_unless_the_host_is_known_to_have_it(hint, end):
    packets = [llmnr(1, POISONER, "filse"), *hint, mdns(end, CAMERA, "camera")]
    only(packets, POISONER, Severity.LOW)
    assert detect([asking(START - 60, POISONER, more=option(12, b"Filse")), *packets]) == []


@pytest.mark.parametrize(
    "packets",
    [
        [
            *denied(0, "desk.lan"),
            llmnr(1, WINDOWS, "desk"),
            nbns(1, WINDOWS, "desk"),
            nbns(2, WINDOWS, "home"),
        ],
        [llmnr(0, WINDOWS, "desk"), llmnr(1, WINDOWS, "desk-2"), llmnr(2, WINDOWS, "desk.local")],
        [mdns(n, POISONER, name, CAMERA) for n, name in enumerate(NAMES)],
        [nbns(n, GATEWAY, name, CAMERA) for n, name in enumerate(NAMES)],
        [mdns(n, LAPTOP, f"{n * 0x1F3A5C7:08x}-77aa-4b1c") for n in range(20)],
        [
            mdns(n, CAMERA, name, more=[record(TXT, bytes(150), "a._ipp._tcp.local")])
            for n, name in enumerate(NAMES)
        ],
    ],
    ids=["workgroup", "renamed", "sleep_proxy", "wins", "browser", "announcements"],
)
def test_ordinary_answers_raise_nothing(packets):
    assert detect(packets) == []
