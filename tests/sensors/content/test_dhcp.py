from redshank.synthetic.conversations import datagrams
from redshank.synthetic.packets import Host
from redshank_core.addresses import format_address
from redshank_core.fact_codes import IdentitySource, OfferTrait, Protocol
from tests.lan_messages import ACK, NAK, OFFER, WANTED, asking, bootp, lease, offering, option, packed
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.content.builders import inspected, one_inspected, texts

FORGER = Host(HUB.ip, "02:66:00:00:00:01")


def number(ip):
    return int.from_bytes(packed(ip))


def test_a_lease_tells_the_server_the_router_and_the_resolver():
    asked, offered = inspected(lease(T0, HUB, CAMERA, router="192.168.1.1", resolver="9.9.9.9"))
    assert asked["protocol"] == offered["protocol"] == Protocol.DHCP
    assert (asked["offers"], asked["offer_traits"]) == (0, OfferTrait.DISCOVER | OfferTrait.REQUEST)
    assert (offered["offers"], offered["offer_traits"]) == (2, OfferTrait.OFFER | OfferTrait.ACK)
    assert (offered["offered_server"], offered["offered_router"]) == (number(HUB.ip), number("192.168.1.1"))
    assert format_address(*offered["offered_resolver"]) == "9.9.9.9"


def test_a_client_is_described_by_its_vendor_class_and_the_options_that_it_wants():
    flow = one_inspected([asking(T0, CAMERA, more=b"\0\0" + option(60, b"udhcp\x1b1.30\0"))])
    assert (flow["identity_source"], texts(flow, "identity")) == (IdentitySource.DHCP_VENDOR, ["udhcp?1.30"])
    assert flow["dhcp_options"] == WANTED


def test_a_proxy_routes_booting_and_a_relay_are_traits_and_no_text():
    more = option(252, b"http://secret/wpad.dat") + option(121, bytes(5)) + option(60, b"PXEClient")
    flow = one_inspected([offering(T0, HUB, CAMERA, more=more, relay="10.0.0.1")])
    expected = OfferTrait.OFFER | OfferTrait.PROXY | OfferTrait.ROUTES | OfferTrait.BOOT | OfferTrait.RELAYED
    assert (flow["offer_traits"], flow["identity"]) == (expected, b"")
    assert b"secret" not in flow.tobytes()


def test_a_line_feed_is_no_proxy():
    flow = one_inspected([offering(T0, HUB, CAMERA, more=option(252, b"\n"))])
    assert flow["offer_traits"] == OfferTrait.OFFER


def test_options_in_the_file_field_are_read():
    hidden = {"more": option(52, b"\1"), "file": option(3, packed("10.0.0.9"))}
    flow = one_inspected([offering(T0, HUB, CAMERA, router="", **hidden)])
    assert (flow["offered_router"], flow["offer_traits"]) == (number("10.0.0.9"), OfferTrait.OFFER)


def test_a_repeated_option_does_not_hide_the_first():
    flow = one_inspected([offering(T0, HUB, CAMERA, more=option(3, packed("10.0.0.9")))])
    assert flow["offered_router"] == number(HUB.ip)


def test_a_refusal_does_not_take_the_place_of_the_offer_after_it():
    flow = one_inspected([offering(T0, HUB, CAMERA, NAK, router=""), offering(T0 + 1, HUB, CAMERA)])
    assert (flow["offers"], flow["offered_router"]) == (1, number(HUB.ip))


def test_only_other_terms_from_another_mac_conflict():
    def conflicts(second):
        return bool(
            one_inspected([offering(T0, HUB, CAMERA), second])["offer_traits"] & OfferTrait.CONFLICTING
        )

    assert conflicts(offering(T0 + 1, FORGER, CAMERA, ACK, router="192.168.1.66"))
    assert not conflicts(offering(T0 + 1, FORGER, CAMERA, ACK))
    assert not conflicts(offering(T0 + 1, HUB, CAMERA, ACK, router="192.168.1.66"))


def test_it_is_known_on_any_port_and_a_cut_option_is_left():
    flow = one_inspected(datagrams(T0, HUB, 1067, CAMERA, 1068, bootp(OFFER, CAMERA)[:-1] + b"\3\4\x0a\0"))
    assert (flow["protocol"], flow["offers"], flow["offered_router"]) == (Protocol.DHCP, 1, 0)
