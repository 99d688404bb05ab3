"""DHCP: what a server offers, and how a client describes itself. The decoder reads whom it is about."""

import numpy as np

from redshank_core.addresses import IPV4_PREFIX
from redshank_core.fact_codes import IdentitySource, OfferTrait, Protocol
from redshank_core.jit import Row, compiled, outlined
from sensors.byte_layout import be32, byte, has, text
from sensors.content.layout import Reading
from sensors.content.offers import count_offer
from sensors.content.text import put_text

_REQUEST, _REPLY, _COOKIE = 1, 2, 0x63825363
_TRANSACTION_AT, _RELAY_AT, _NAME_AT, _FILE_AT, _COOKIE_AT, _OPTIONS_AT = 4, 24, 44, 108, 236, 240
_PAD, _ROUTER, _RESOLVER, _OVERLOAD, _TYPE, _SERVER, _WANTED, _VENDOR, _END = 0, 3, 6, 52, 53, 54, 55, 60, 255
_FILE_HAS_OPTIONS, _NAME_HAS_OPTIONS = 1, 2
_PXE = text(b"PXEClient")

# By message type. A decline gives an address up as a release does.
_MESSAGES = np.zeros(256, np.uint16)
_MESSAGES[1:8] = (
    *(OfferTrait.DISCOVER, OfferTrait.OFFER, OfferTrait.REQUEST, OfferTrait.RELEASE),
    *(OfferTrait.ACK, OfferTrait.NAK, OfferTrait.RELEASE),
)
# By the code of an option in a reply.
_OFFERED = np.zeros(256, np.uint16)
_OFFERED[[33, 121, 249]], _OFFERED[252], _OFFERED[67] = OfferTrait.ROUTES, OfferTrait.PROXY, OfferTrait.BOOT


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return Protocol.DHCP.value if _is_message(data, at, end) else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if not _is_message(data, at, end):
        return end
    facts, is_reply = reading.facts, byte(data, at) == _REPLY
    overload = _read_options(data, at + _OPTIONS_AT, end, is_reply, facts)
    if overload & _FILE_HAS_OPTIONS:
        _read_options(data, at + _FILE_AT, at + _COOKIE_AT, is_reply, facts)
    elif is_reply and byte(data, at + _FILE_AT):
        facts["offer_traits"] |= OfferTrait.BOOT
    if overload & _NAME_HAS_OPTIONS:
        _read_options(data, at + _NAME_AT, at + _FILE_AT, is_reply, facts)
    if be32(data, at + _RELAY_AT):
        facts["offer_traits"] |= OfferTrait.RELAYED
    if is_reply and facts["offer_traits"] & (OfferTrait.OFFER | OfferTrait.ACK):
        count_offer(reading, be32(data, at + _TRANSACTION_AT))
    else:
        # A refusal names its server too, and would take the place of the offer that follows it.
        facts["offered_server"] = facts["offered_router"] = facts["offered_resolver"][1] = 0
    return end


@compiled
def _is_message(data: np.ndarray, at: int, end: int) -> bool:
    return (
        at + _OPTIONS_AT <= end
        and be32(data, at + _COOKIE_AT) == _COOKIE
        and _REQUEST <= byte(data, at) <= _REPLY
    )


@outlined
def _read_options(data: np.ndarray, at: int, end: int, is_reply: bool, facts: Row) -> int:
    """Returns the overload option, which says that fixed fields hold more."""
    overload = 0
    while at + 2 <= end and byte(data, at) != _END:
        code, value = byte(data, at), at + 2
        at = at + 1 if code == _PAD else value + byte(data, at + 1)
        if not value < at <= end:
            continue
        if code == _TYPE:
            facts["offer_traits"] |= _MESSAGES[byte(data, value)]
        elif code == _OVERLOAD:
            overload = byte(data, value)
        elif is_reply:
            _read_offered(data, value, at, code, facts)
        elif code == _VENDOR:
            facts["identity_source"] = IdentitySource.DHCP_VENDOR
            put_text(facts["identity"], 0, data, value, at - (byte(data, at - 1) == 0), False)
        elif code == _WANTED:
            for index in range(min(at - value, len(facts["dhcp_options"]))):
                facts["dhcp_options"][index] = byte(data, value + index)
    return overload


@compiled
def _read_offered(data: np.ndarray, at: int, end: int, code: int, facts: Row) -> None:
    """A client joins the parts of a repeated option, so the first address is the one that it uses."""
    # Servers send a lone line feed as the proxy, to stop Windows from asking.
    if at + 4 > end:
        return
    facts["offer_traits"] |= _OFFERED[code]
    if code == _SERVER:
        facts["offered_server"] = be32(data, at)
    elif code == _ROUTER and not facts["offered_router"]:
        facts["offered_router"] = be32(data, at)
    elif code == _RESOLVER and not facts["offered_resolver"][1]:
        facts["offered_resolver"][1] = IPV4_PREFIX | be32(data, at)
    elif code == _VENDOR and has(data, at, end, _PXE):
        facts["offer_traits"] |= OfferTrait.BOOT
