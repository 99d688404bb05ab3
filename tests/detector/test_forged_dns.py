import pytest

from redshank.synthetic.conversations import arp_lookup, datagrams
from redshank.synthetic.packets import Host, Packet, udp_frame
from redshank_core.incident import Kind, Severity
from tests.detector.builders import CAMERA, GATEWAY, START, detect, joined, outside
from tests.dns_messages import address, query, response

FORGER, PUBLIC = Host("192.168.1.66"), outside("9.9.9.9")
DOMAINS = ("www.bank.com", "mail.post.org", "shop.co.uk", "news.net", "video.tv")
AUTHORITATIVE = 0x8400


def lookup(time, name, ip, resolver=GATEWAY):
    reply = response(name, address(ip)) if ip else None
    return datagrams(START + time, CAMERA, 40_000 + int(time), resolver, 53, query(name), reply)


def forged(time, name, ip, resolver=GATEWAY, mac=None, **options):
    sender, answer = Host(resolver.ip, mac or FORGER.hardware.hex()), response(name, address(ip), **options)
    return Packet(START + time, udp_frame(sender, 53, CAMERA, 40_000 + int(time), answer))


def only(packets, severity=Severity.HIGH):
    (incident,) = detect(packets)
    assert (incident.kind, incident.dest_ip, incident.severity) == (Kind.SPOOFING, CAMERA.ip, severity)
    return incident


def test_an_answer_wins_the_race_and_points_at_a_neighbour():
    incident = only([*lookup(0, DOMAINS[0], "52.1.2.3"), forged(0.005, DOMAINS[0], FORGER.ip)])
    assert incident.src_ip == FORGER.ip
    assert DOMAINS[0] in incident.summary


def test_races_between_public_addresses_must_recur():
    races = [
        [*lookup(n, name, "52.1.2.3"), forged(n + 0.02, name, "185.1.2.3")] for n, name in enumerate(DOMAINS)
    ]
    assert detect(races[0]) == []
    assert not only(joined(races)).src_verified


def test_a_race_is_told_as_in_the_resolvers_name_with_the_mac_of_the_first_answer():
    race = [
        *lookup(0, DOMAINS[0], None, PUBLIC),
        forged(0.01, DOMAINS[0], "185.1.2.3", PUBLIC, flags=AUTHORITATIVE),
    ]
    incident = only([*race, forged(0.02, DOMAINS[0], "52.1.2.3", PUBLIC, GATEWAY.hardware.hex())])
    assert (incident.src_ip, incident.src_verified) == (PUBLIC.ip, False)
    assert f"both in the name of {PUBLIC.ip} (the first to arrive" in incident.summary
    assert f"came from MAC {FORGER.hardware.hex(':')})" in incident.summary


@pytest.mark.parametrize("asked", [True, False])
def test_a_run_of_guessed_ids(asked):
    name = "x1.bank.com"
    guesses = [
        forged(0.1 + n / 200, name, "185.1.2.3", PUBLIC, ident=9 + n, flags=AUTHORITATIVE) for n in range(60)
    ]
    assert "fit no query" in only(lookup(0, name, None, PUBLIC) * asked + guesses).summary


@pytest.mark.parametrize("resolver", [GATEWAY, PUBLIC])
def test_a_man_in_the_middle_answers_in_the_resolvers_place(resolver):
    before = arp_lookup(START, FORGER, CAMERA) + lookup(1, DOMAINS[1], "52.1.2.3", resolver)
    attack = [*lookup(100, DOMAINS[0], None, resolver), forged(100.1, DOMAINS[0], FORGER.ip, resolver)]
    incident = only(before + attack)
    assert (incident.src_ip, incident.src_verified) == (FORGER.ip, False)
    assert f"in the name of {resolver.ip} told" in incident.summary
    assert f"(from MAC {FORGER.hardware.hex(':')})" in incident.summary


def test_a_public_resolver_that_turns_authority():
    attack = [
        *lookup(50, DOMAINS[0], None, PUBLIC),
        forged(50.1, DOMAINS[0], "185.1.2.3", PUBLIC, flags=AUTHORITATIVE),
    ]
    assert detect(attack) == []
    assert "unlike" in only(lookup(0, DOMAINS[1], "52.1.2.3", PUBLIC) + attack).summary


def test_many_domains_point_at_one_neighbour():
    lookups = joined(lookup(n, name, FORGER.ip) for n, name in enumerate(DOMAINS))
    assert only(lookups, Severity.LOW).src_ip == FORGER.ip


@pytest.mark.parametrize(
    "packets",
    [
        joined(lookup(n, name, "0.0.0.0") for n, name in enumerate(DOMAINS)),
        joined(lookup(n, name, GATEWAY.ip) for n, name in enumerate(DOMAINS)),
        joined(lookup(n, f"app{n}.company.com", FORGER.ip) for n in range(9)),
        joined(lookup(n, f"app{n}.lan", FORGER.ip) for n in range(9)),
        lookup(0, DOMAINS[0], "52.1.2.3") + lookup(0.5, DOMAINS[0], "52.1.2.4"),
        lookup(0, DOMAINS[0], "52.1.2.3", PUBLIC) + lookup(1, "routerlogin.net", GATEWAY.ip, PUBLIC),
    ],
    ids=["ad_blocker", "captive_portal", "split_horizon", "local_names", "round_robin", "routers_own_page"],
)
def test_ordinary_answers_raise_nothing(packets):
    assert detect(arp_lookup(START - 1, FORGER, GATEWAY) + packets) == []
