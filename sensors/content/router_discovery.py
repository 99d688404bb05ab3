"""IPv6 router advertisements. `router_lifetime` is how long hosts are to route everything to the sender."""

import numpy as np

from redshank_core.fact_codes import OfferTrait, Protocol
from redshank_core.jit import Row, compiled, outlined
from redshank_core.vocabulary import Proto
from sensors.byte_layout import be32, be64, byte, signed
from sensors.content.layout import Reading
from sensors.content.offers import count_offer

_ADVERTISEMENT = 134
_TO_DHCP, _PREFERENCE, _HIGH = 0xC0, 0x18, 0x08
_OPTIONS_AT, _PLAIN_HEADER_BYTES = 8, 48
_PREFIX, _ROUTE, _RESOLVER = 3, 24, 25
# A route to 2000::/3, or to more, takes the whole internet as a default route does.
_WHOLE_INTERNET = 3


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return Protocol.ROUTER_DISCOVERY.value if _is_advertisement(reading.packet) else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    packet, facts = reading.packet, reading.facts
    if not _is_advertisement(packet):
        return end
    facts["offer_traits"] = OfferTrait.ROUTER_ADVERTISEMENT
    flags, facts["router_lifetime"] = signed(packet["seq"]) >> 16, packet["seq"] & 0xFFFF
    if flags & _TO_DHCP:
        facts["offer_traits"] |= OfferTrait.MANAGED
    if flags & _PREFERENCE == _HIGH:
        facts["offer_traits"] |= OfferTrait.HIGH_PREFERENCE
    if packet["length"] - packet["payload"] > _PLAIN_HEADER_BYTES:
        facts["offer_traits"] |= OfferTrait.FRAGMENTED
    at += _OPTIONS_AT
    # Lengths are in units of eight bytes.
    while at + 8 <= end and byte(data, at + 1):
        _read_option(data, at, min(at + 8 * byte(data, at + 1), end), facts)
        at += 8 * byte(data, at + 1)
    if not facts["router_lifetime"]:
        facts["offer_traits"] |= OfferTrait.WITHDRAWN
    count_offer(reading, signed(0))
    return end


@compiled
def _is_advertisement(packet: Row) -> bool:
    return packet["proto"] == Proto.ICMP6 and packet["icmp_type"] == _ADVERTISEMENT


@compiled
def _read_option(data: np.ndarray, at: int, end: int, facts: Row) -> None:
    """One whose lifetime is 0 takes back what an earlier advertisement gave."""
    kind, lifetime = byte(data, at), be32(data, at + 4)
    if not lifetime:
        return
    if kind == _PREFIX and at + 32 <= end and not facts["offered_prefix"]:
        facts["offered_prefix"] = be64(data, at + 16)
    elif kind == _RESOLVER and at + 24 <= end and not facts["offered_resolver"][0]:
        facts["offered_resolver"][0], facts["offered_resolver"][1] = be64(data, at + 8), be64(data, at + 16)
    elif kind == _ROUTE:
        facts["offer_traits"] |= OfferTrait.ROUTES
        if byte(data, at + 2) <= _WHOLE_INTERNET and not facts["router_lifetime"]:
            facts["router_lifetime"] = lifetime
