"""DHCPv6: what a server offers, and a client's vendor class. `offered_prefix` is of the leased address."""

import numpy as np

from redshank_core.fact_codes import IdentitySource, OfferTrait, Protocol
from redshank_core.jit import Row, compiled, outlined
from sensors.byte_layout import be16, be32, be64, byte
from sensors.content.layout import Reading
from sensors.content.offers import count_offer
from sensors.content.text import put_text

_SERVER_PORT = 547
_RELAY_FORWARD, _RELAY_REPLY = 12, 13
_HEADER_BYTES, _RELAY_HEADER_BYTES, _LEASES_HEADER_BYTES = 4, 34, 12
# As NumPy integers, since Numba compiles a callee again for each plain one.
_LEASES, _ADDRESS, _RELAYED_MESSAGE, _VENDOR, _RESOLVER, _BOOT_FILE = np.array([3, 5, 9, 16, 23, 59])
# In the vendor class, behind an enterprise number and the first text's length.
_VENDOR_TEXT_AT = 6
_OFFERS = OfferTrait.OFFER | OfferTrait.ACK

# By message type.
_MESSAGES = np.zeros(256, np.uint16)
_MESSAGES[1], _MESSAGES[2], _MESSAGES[3:7] = OfferTrait.DISCOVER, OfferTrait.OFFER, OfferTrait.REQUEST
_MESSAGES[7], _MESSAGES[8:10], _MESSAGES[12:14] = OfferTrait.ACK, OfferTrait.RELEASE, OfferTrait.RELAYED


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    """It has no magic number, so the port must back up options that fill the message exactly."""
    packet = reading.packet
    if _SERVER_PORT not in (packet["sport"], packet["dport"]) or not packet["dst_hi"]:
        return 0
    if at + _HEADER_BYTES + 4 > end or not 0 < byte(data, at) <= _RELAY_REPLY:
        return 0
    at += _RELAY_HEADER_BYTES if byte(data, at) >= _RELAY_FORWARD else _HEADER_BYTES
    while at + 4 <= end:
        at += 4 + be16(data, at + 2)
    return Protocol.DHCPV6.value if at == end else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    facts, stop = reading.facts, end
    while at + _HEADER_BYTES <= stop:
        message = _MESSAGES[byte(data, at)]
        facts["offer_traits"] |= message
        if message == OfferTrait.RELAYED:
            at, stop = _option(data, at + _RELAY_HEADER_BYTES, stop, _RELAYED_MESSAGE)
            continue
        if message & _OFFERS:
            _read_offer(data, at + _HEADER_BYTES, stop, facts)
            count_offer(reading, be32(data, at) & 0xFFFFFF)
        elif not facts["offer_traits"] & OfferTrait.RELAYED:
            _read_vendor(data, at + _HEADER_BYTES, stop, facts)
        break
    return end


@compiled
def _read_offer(data: np.ndarray, at: int, end: int, facts: Row) -> None:
    value, stop = _option(data, at, end, _RESOLVER)
    if value + 16 <= stop:
        facts["offered_resolver"][0], facts["offered_resolver"][1] = be64(data, value), be64(data, value + 8)
    value, stop = _option(data, at, end, _LEASES)
    value, stop = _option(data, value + _LEASES_HEADER_BYTES, stop, _ADDRESS)
    if value + 16 <= stop:
        facts["offered_prefix"] = be64(data, value)
    value, stop = _option(data, at, end, _BOOT_FILE)
    if value < stop:
        facts["offer_traits"] |= OfferTrait.BOOT


@compiled
def _read_vendor(data: np.ndarray, at: int, end: int, facts: Row) -> None:
    value, stop = _option(data, at, end, _VENDOR)
    value += _VENDOR_TEXT_AT
    if value < stop:
        facts["identity_source"] = IdentitySource.DHCP_VENDOR
        put_text(facts["identity"], 0, data, value, min(stop, value + be16(data, value - 2)), False)


@outlined
def _option(data: np.ndarray, at: int, end: int, wanted: int) -> tuple[int, int]:
    """Where its value begins and ends. Both are `end` if there is none."""
    while at + 4 <= end:
        stop = at + 4 + be16(data, at + 2)
        if be16(data, at) == wanted and stop <= end:
            return at + 4, stop
        at = stop
    return end, end
