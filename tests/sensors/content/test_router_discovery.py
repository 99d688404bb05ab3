import pytest

from redshank.synthetic.packets import Host
from redshank_core.addresses import format_address
from redshank_core.fact_codes import OfferTrait, Protocol
from redshank_core.vocabulary import Proto
from tests.lan_messages import advertisement, advertising, carrying, fragments, padding_header, route
from tests.sensors.builders import T0
from tests.sensors.content.builders import one_inspected

ROUTER, ADVERTISED = Host("fe80::1"), OfferTrait.ROUTER_ADVERTISEMENT


def test_an_advertisement_tells_its_lifetime_preference_prefix_and_resolver():
    terms = {"lifetime": 900, "high": True, "managed": True, "prefix": "2001:db8:7::", "resolver": "fd00::53"}
    flow = one_inspected([advertising(T0, ROUTER, **terms)])
    assert (flow["protocol"], flow["offers"], flow["router_lifetime"]) == (Protocol.ROUTER_DISCOVERY, 1, 900)
    assert flow["offer_traits"] == ADVERTISED | OfferTrait.HIGH_PREFERENCE | OfferTrait.MANAGED
    assert format_address(flow["offered_prefix"], 0) == "2001:db8:7::"
    assert format_address(*flow["offered_resolver"]) == "fd00::53"


@pytest.mark.parametrize(("length", "lifetime"), [(0, 1800), (3, 1800), (64, 0)])
def test_a_route_to_the_whole_internet_makes_a_default_router(length, lifetime):
    flow = one_inspected([advertising(T0, ROUTER, lifetime=0, more=route(length))])
    assert flow["router_lifetime"] == lifetime
    assert flow["offer_traits"] == ADVERTISED | OfferTrait.ROUTES | OfferTrait.WITHDRAWN * (not lifetime)


@pytest.mark.parametrize(
    "packets",
    [
        [carrying(T0, ROUTER, 0, padding_header(8) + advertisement(prefix="2001:db8::"))],
        fragments(T0, ROUTER, Proto.ICMP6, advertisement(prefix="2001:db8::", resolver="fd00::53"), 48),
    ],
)
def test_it_is_read_behind_an_extension_header_and_in_a_first_fragment(packets):
    flow = one_inspected(packets)
    assert (flow["offer_traits"], flow["router_lifetime"]) == (ADVERTISED | OfferTrait.FRAGMENTED, 1800)
    assert format_address(flow["offered_prefix"], 0) == "2001:db8::"


def test_a_withdrawal_from_another_mac_shows_in_the_true_routers_record():
    forger = Host(ROUTER.ip, "02:66:00:00:00:01")
    flow = one_inspected([advertising(T0, ROUTER), advertising(T0 + 1, forger, lifetime=0)])
    assert flow["offer_traits"] == ADVERTISED | OfferTrait.WITHDRAWN | OfferTrait.CONFLICTING


def test_an_option_without_a_length_ends_the_reading():
    flow = one_inspected([advertising(T0, ROUTER, more=bytes(8) + route(0))])
    assert flow["offer_traits"] == ADVERTISED
