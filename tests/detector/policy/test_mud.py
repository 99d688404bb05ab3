from pathlib import Path

import pytest

from detector.engine import distinct
from detector.policy.mud import parse_profile
from redshank.synthetic.conversations import datagrams
from redshank.synthetic.packets import Host
from redshank_core.addresses import format_mac
from redshank_core.errors import InputError
from tests.detector.builders import CAMERA, CLOUD, GATEWAY, LAPTOP, PLUG, START, STRANGER, joined, outside
from tests.detector.controllers import visit
from tests.detector.policy.samples import LOCAL, PROFILE, ace, breaches, detector_with, profile
from tests.detector.policy.traffic import fetch, lookup, parties

USUAL = [
    *lookup(0, "api.vendor.example"),
    *fetch(1, "api.vendor.example"),
    *datagrams(START + 2, CAMERA, 123, GATEWAY, 123, bytes(48), bytes(48)),
    *visit(100, LAPTOP, server=CAMERA, port=554),
    *fetch(110, "news.example", LAPTOP, STRANGER),
]
ODD = fetch(200, "evil.example", server=STRANGER)


@pytest.fixture
def judge(tmp_path):
    def judged(packets, *profiles, devices=""):
        return breaches(packets, detector_with(tmp_path, None, *profiles or [PROFILE], devices=devices))

    return judged


def test_a_profile_applies_to_the_devices_that_call_its_maker(judge):
    assert judge(USUAL) == []
    (incident,) = judge(USUAL + ODD)
    assert incident.summary.startswith(
        "192.168.1.40 reached evil.example (185.10.20.30) on tcp port 80, which the MUD profile Porch camera "
        "(0.json) does not allow"
    )
    assert incident.evidence.rule == "mud_profile"


@pytest.mark.parametrize(
    ("packets", "expected"),
    [
        (fetch(200, "api.vendor.example", port=8080), (CAMERA.ip, CLOUD.ip, 8080)),
        (fetch(200, "x.api.vendor.example"), (CAMERA.ip, CLOUD.ip, 80)),
        (visit(200, LAPTOP, server=CAMERA, port=23), (LAPTOP.ip, CAMERA.ip, 23)),
        (visit(200, STRANGER, server=CAMERA, port=554), (STRANGER.ip, CAMERA.ip, 554)),
        (visit(200, CAMERA, server=PLUG, port=554), (CAMERA.ip, PLUG.ip, 554)),
        (lookup(200, "evil.example", resolver=STRANGER), (CAMERA.ip, STRANGER.ip, 53)),
    ],
)
def test_all_that_is_not_allowed_is_denied(judge, packets, expected):
    assert parties(judge(USUAL + packets)) == [expected]


def test_a_computer_or_a_resolver_is_not_taken_for_the_product(judge):
    browsing = joined(fetch(10 + n, f"site{n}.example", LAPTOP, STRANGER) for n in range(20))
    resolving = lookup(40, "api.vendor.example", PLUG, STRANGER) + fetch(300, "news.example", PLUG)
    assert judge(browsing + fetch(50, "api.vendor.example", LAPTOP) + USUAL + resolving) == []


def test_a_shared_server_ties_no_device(judge):
    text = profile([ace("from", "api.vendor.example", 80), ace("from", "news.example", 80)])
    assert judge(USUAL[:-20] + fetch(9, "news.example", PLUG) + fetch(200, "b.example", PLUG), text) == []


@pytest.mark.parametrize(
    "devices", ["192.168.1.40", "10.0.0.1,192.168.1.40/31", format_mac(int.from_bytes(CAMERA.hardware))]
)
def test_stated_devices_need_no_sign_and_are_the_only_ones(judge, devices):
    other = fetch(1, "api.vendor.example", LAPTOP) + fetch(99, "news.example", LAPTOP)
    assert parties(judge(ODD + other, devices=devices)) == [(CAMERA.ip, STRANGER.ip, 80)]


def test_a_profile_that_applied_to_nothing_is_named(tmp_path):
    detector = detector_with(tmp_path, None, PROFILE)
    assert breaches(ODD, detector) == []
    assert "0.json applied to no device; state its devices" in detector.warnings("lab")[0]


def test_a_device_with_two_profiles_may_do_what_either_allows(judge):
    sibling = profile([ace("from", "api.vendor.example", 80), ace("from", "evil.example", 80)])
    assert judge(USUAL + ODD, PROFILE, sibling) == []


def test_a_local_profile_is_tied_by_its_ports(judge):
    text = profile([ace("from", port=1883, mud={"my-controller": [None]})], container="access-lists")
    assert parties(judge(visit(0, CAMERA, server=PLUG, port=1883) + ODD, text)) == [
        (CAMERA.ip, STRANGER.ip, 80)
    ]


def test_the_first_entry_that_fits_decides(judge):
    ports = {"destination-port": {"lower-port": 20, "upper-port": 30}}
    network = {"destination-ipv4-network": "52.1.2.0/24"}
    text = profile([ace("from", port=23, action="drop"), ace("from", ipv4=network, tcp=ports)])
    packets = joined(visit(port, CAMERA, server=CLOUD, port=port) for port in (20, 23, 30))
    assert parties(judge(packets, text)) == [(CAMERA.ip, CLOUD.ip, 23)]


def test_a_new_holder_of_the_address_is_not_tied(judge):
    successor = Host(CAMERA.ip, "02:00:00:00:99:99")
    assert judge(USUAL + fetch(300, "news.example", successor, outside("52.9.9.9"))) == []


def test_it_says_what_it_cannot_enforce():
    entries = [
        ace("from", "api.vendor.example", 80),
        ace("from", mud={"same-manufacturer": [None]}, ipv4={"dscp": 4}),
        ace("from", mud=LOCAL, eth={"ethertype": "0x888e"}),
    ]
    tie, gaps = parse_profile(
        profile(entries, [ace("to", "a.example", 22, "to-device")]), Path("cam.json")
    ).notes
    assert tie.startswith("cam.json applies to the devices that call api.vendor.example")
    assert all(
        word in gaps for word in ("Ethernet", "same-manufacturer", "dscp", "host that calls the device")
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROFILE.replace('"port": 554', '"port": 70000'), r"line 99: entry 'to-1': 70000 is no number"),
        (PROFILE.replace('"accept"', '"acept"'), "did you mean 'accept'"),
        (PROFILE.replace('"name": "to"', '"name": "gone"', 1), "line 19: there is no access list 'gone'"),
        (PROFILE[:200], r"line \d+: is not JSON"),
        ("{}", "it is no MUD profile"),
        ("[" * 100_000, "recursion"),
        (profile([ace("from", mud=LOCAL)]), "nothing in it tells its devices from others; state"),
    ],
    ids=lambda value: value[:12],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        parse_profile(text, Path("cam.json"))


def test_a_profile_has_no_counter_compiled_again(judge):
    assert judge(USUAL) == []
    assert len(distinct._add.signatures) == 1
