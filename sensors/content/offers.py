"""What the readers of DHCP, DHCPv6 and router advertisements share."""

import numpy as np

from redshank_core.fact_codes import OfferTrait
from redshank_core.flows import SECOND
from redshank_core.hashing import mix
from redshank_core.jit import outlined
from sensors.byte_layout import signed
from sensors.content.layout import Reading

# Places in a stream's state, which describe its latest offer.
_SUBJECT, _TERMS, _MAC, _TIME = range(4)
_RACE = 10 * SECOND
_TERMS_TRAITS = OfferTrait.HIGH_PREFERENCE | OfferTrait.PROXY | OfferTrait.ROUTES | OfferTrait.WITHDRAWN


@outlined
def count_offer(reading: Reading, subject: int) -> None:
    """The packet's facts hold an offer. Those with one `subject` answer the same request.

    A record keeps only its first offer and MAC, so a forgery in the true server's name must be told here.
    """
    facts, state, packet = reading.facts, reading.own["state"], reading.packet
    facts["offers"] = 1
    terms = mix(facts["offered_router"], np.uint64(facts["offer_traits"] & _TERMS_TRAITS) << np.uint64(32))
    terms = mix(
        mix(mix(terms, facts["offered_prefix"]), facts["offered_resolver"][0]), facts["offered_resolver"][1]
    )
    mac = signed(packet["src_mac"])
    racing = state[_MAC] != 0 and state[_SUBJECT] == subject and abs(packet["time"] - state[_TIME]) < _RACE
    if racing and state[_MAC] != mac and state[_TERMS] != signed(terms):
        facts["offer_traits"] |= OfferTrait.CONFLICTING
    state[_SUBJECT], state[_TERMS], state[_MAC], state[_TIME] = subject, signed(terms), mac, packet["time"]
