import random

from redshank.synthetic.conversations import datagrams
from redshank_core.addresses import format_address
from redshank_core.fact_codes import OfferTrait, Protocol
from tests.lan_messages import REPLY, message6, offering6, option6, relayed6, soliciting, terms6
from tests.sensors.builders import CAMERA6, HUB6, T0
from tests.sensors.content.builders import inspected, one_inspected, texts


def test_an_offer_tells_its_resolver_and_the_prefix_of_its_lease():
    flow = one_inspected([offering6(T0, HUB6, CAMERA6, resolver="fd00::53", address="2001:db8:1:2::9")])
    assert (flow["protocol"], flow["offers"], flow["offer_traits"]) == (Protocol.DHCPV6, 1, OfferTrait.OFFER)
    assert format_address(*flow["offered_resolver"]) == "fd00::53"
    assert format_address(flow["offered_prefix"], 0) == "2001:db8:1:2::"


def test_a_client_is_described_by_its_vendor_class():
    flow = one_inspected([soliciting(T0, CAMERA6, option6(16, b"\0\0\1\x37\0\x08MSFT 5.0\0\1x"))])
    assert (flow["offer_traits"], texts(flow, "identity")) == (OfferTrait.DISCOVER, ["MSFT 5.0"])


def test_a_message_is_read_through_its_relays():
    message = relayed6(relayed6(message6(REPLY, terms6("fd00::53", "fd00::9"))))
    flow = one_inspected(datagrams(T0, HUB6, 547, CAMERA6, 547, message))
    assert flow["offer_traits"] == OfferTrait.RELAYED | OfferTrait.ACK
    assert format_address(*flow["offered_resolver"]) == "fd00::53"


def test_random_bytes_on_its_port_are_not_taken_for_it():
    rng = random.Random(1)
    packets = [datagrams(T0, CAMERA6, 2000 + n, HUB6, 547, rng.randbytes(8 + n))[0] for n in range(500)]
    assert Protocol.DHCPV6 not in inspected(packets)["protocol"]
