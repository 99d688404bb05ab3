import pytest

from redshank.synthetic.conversations import ping
from redshank.synthetic.packets import Host
from redshank_core.incident import Kind, Severity
from tests.detector.builders import CAMERA, DAY, GATEWAY, HOUR, START, detect, polling
from tests.lan_messages import advertisement, advertising, carrying, fragments, padding_header, route

ROUTER, OTHER = Host("fe80::1"), Host("fe80::66")
HOME = {"prefix": "2001:db8:1::", "resolver": "2001:db8:1::1"}


def seen(packets):
    """On a network that has other traffic too."""
    return detect(ping(START - 1, CAMERA, GATEWAY) + packets)


def usual(seconds=600, every=200, router=ROUTER, **terms):
    return [advertising(START + time, router, **HOME | terms) for time in range(0, seconds, every)]


def only(packets):
    (incident,) = seen(packets)
    assert (incident.kind, incident.evidence.detection) == (Kind.SPOOFING, "rogue_router")
    return incident


@pytest.mark.parametrize(
    ("delay", "terms"),
    [
        (50, {"high": True, "prefix": "2001:db8:66::"}),
        (HOUR, {"prefix": "2001:db8:66::"}),
        (HOUR, HOME | {"high": True}),
        (HOUR, {}),
        (HOUR, {"lifetime": 0, "more": route(3)}),
    ],
    ids=["preferred", "later", "copy", "no_prefix", "by_route"],
)
def test_a_new_router_is_named(delay, terms):
    incident = only(usual() + [advertising(START + delay + 10 * n, OTHER, **terms) for n in range(3)])
    assert (incident.sources, incident.severity) == ((OTHER.ip,), Severity.HIGH)


def test_of_two_routers_that_appear_together_either_may_be_ours():
    incident = only([*usual(), advertising(START + 50, OTHER, prefix="2001:db8:66::")])
    assert (set(incident.sources), incident.severity) == ({ROUTER.ip, OTHER.ip}, Severity.LOW)


def test_a_known_device_becomes_the_only_ipv6_router():
    camera = Host("fe80::40", CAMERA.hardware.hex())
    assert only([*polling(CAMERA), advertising(START + 2 * DAY, camera, **HOME)]).src_ip == camera.ip


@pytest.mark.parametrize("mac", ["02:66:00:00:00:01", ""], ids=["own_mac", "forged_mac"])
@pytest.mark.parametrize("delay", [0.01, 20])
def test_the_router_is_withdrawn_by_another(mac, delay):
    kills = [advertising(START + delay + 200 * n, Host(ROUTER.ip, mac), lifetime=0) for n in range(5)]
    assert "withdrew" in only(usual(1000) + kills).summary


def test_insistent_withdrawals_need_no_true_advertisement():
    assert only([advertising(START + 3 * n, ROUTER, lifetime=0, high=True) for n in range(9)]).src_ip


@pytest.mark.parametrize("sources", [1, 400])
def test_a_flood_is_one_incident(sources):
    routers = [Host(f"fe80::66:{n:x}") for n in range(sources)]
    flood = [advertising(START + n / 100, routers[n % sources], prefix=f"2001:{n:x}::") for n in range(400)]
    incident = only(flood)
    assert "router advertisements in 4 seconds" in incident.summary
    assert incident.evidence.observations[0].observed >= 399


@pytest.mark.parametrize(
    "packets",
    [
        [carrying(START, OTHER, 0, padding_header(8) + advertisement(**HOME))],
        fragments(START, OTHER, 60, padding_header(1400) + advertisement(**HOME), 1232),
    ],
    ids=["extension_header", "second_fragment"],
)
def test_hiding_from_ra_guard_is_enough(packets):
    assert only(packets).src_ip == OTHER.ip


@pytest.mark.parametrize(
    "others",
    [
        [
            advertising(START + HOUR + n, Host(f"fe80::a:{n}"), lifetime=0, prefix="fd11::", more=route(64))
            for n in range(9)
        ],
        usual(router=OTHER, high=True),
        [advertising(START + 700 + 4 * n, ROUTER, lifetime=0, high=True) for n in range(3)],
        [advertising(START + HOUR, ROUTER, prefix="2001:db8:2::")],
        [advertising(START + HOUR, Host(ROUTER.ip, "02:66:00:00:00:01"), **HOME)],
        [advertising(START + 9 + n / 100, ROUTER, Host(f"fe80::b:{n}"), **HOME) for n in range(100)],
        [advertising(START + 50, OTHER)],
        [advertising(START - 0.5, OTHER)],
    ],
    ids=["thread", "pair", "shutdown", "renumbering", "failover", "solicited", "transit", "transit_first"],
)
def test_ordinary_routers_raise_nothing(others):
    assert seen(usual() + others) == []
