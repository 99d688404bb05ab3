"""SSDP: the product that a device names in its SERVER header. Its LOCATION and its UUID are not read."""

import numpy as np

from redshank_core.fact_codes import IdentitySource, Protocol
from redshank_core.jit import Row, compiled, outlined
from sensors.byte_layout import byte, has, text
from sensors.content.layout import Place, Reading
from sensors.content.text import has_folded, put_text

_SEARCH, _NOTIFY, _RESPONSE = text(b"M-SEARCH "), text(b"NOTIFY * "), text(b"HTTP/1.")
_SERVER, _UPNP = text(b"\nserver:"), text(b"upnp/")
_SPACE, _COMMA, _COLON = b" ,:"


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    found = has(data, at, end, _SEARCH) or has(data, at, end, _NOTIFY) or has(data, at, end, _RESPONSE)
    return Protocol.SSDP.value if found else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    is_response = has(data, at, end, _RESPONSE)
    reading.own["place"] = Place.RESPONSE.value if is_response else Place.REQUEST.value
    # A flow's identity is its source's, and after a unicast search that is the asker.
    if reading.other["deliveries"] == 0:
        for start in range(at, end):
            if has_folded(data, start, end, _SERVER):
                _read_product(data, start + len(_SERVER), end, reading.facts)
                break
    return end


@compiled
def _read_product(data: np.ndarray, at: int, end: int, facts: Row) -> None:
    """The header is "OS/version UPnP/version product/version". Without a product, all of it is kept.

    It ends before any word with a colon, which is a UUID, a URL or a MAC.
    """
    first = product = last = -1
    word, follows_version = at, False
    for index in range(at, end + 1):
        value = byte(data, index) if index < end else 0
        if value == _COLON:
            break
        if value > _SPACE and value != _COMMA:
            continue
        if word < index:
            first, last = word if first < 0 else first, index
            product = word if follows_version and product < 0 else product
            follows_version = has_folded(data, word, index, _UPNP)
        word = index + 1
        if value < _SPACE:
            break
    if first >= 0:
        facts["identity_source"] = IdentitySource.SSDP_SERVER
        put_text(facts["identity"], 0, data, max(first, product), last, False)
