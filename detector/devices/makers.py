"""Who made a device: the holder of its MAC's prefix, and its brand where that is a module's maker."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from detector.context.lan import GROUP_MAC, PRIVATE_MAC
from detector.devices.patterns import pattern_for, read_rules

# The holders of prefixes that are shared out in smaller blocks, or whose owner is withheld.
_NO_MAKERS = ("ieee registration authority", "private")


@lru_cache(maxsize=65_536)
def maker_of(mac: int) -> str | None:
    """For an EUI-48 or an EUI-64. A locally administered one has no maker."""
    mac %= 2**64
    mac >>= 16 * (mac >> 48 != 0)
    # Captures that are made anonymous, and loopback, have zeros in place of a prefix.
    if mac & (GROUP_MAC | PRIVATE_MAC) or not mac >> 24:
        return None
    # Slow to import, and a plain scan seldom needs it.
    import netaddr

    address = netaddr.EUI(mac, version=48)
    try:
        name = str((address.iab or address.oui).registration().org).strip()  # type: ignore[union-attr]
    except netaddr.NotRegisteredError:
        return None
    return None if name.lower() in _NO_MAKERS else name


def brand_of(maker: str | None, called: Sequence[str]) -> str | None:
    """None if its maker says more, or if it calls the clouds of several, as a phone or a hub does."""
    modules, _ = _brand_rules()
    if maker and not modules.search(maker):
        return None
    found = {brand for name in called for brand in _brands_behind(name)}
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=16_384)
def _brands_behind(name: str) -> tuple[str, ...]:
    return tuple(brand for brand, domains in _brand_rules()[1].items() if domains.search(name))


@cache
def _brand_rules() -> tuple[re.Pattern[str], dict[str, re.Pattern[str]]]:
    rules = read_rules("brands.toml")
    brands = {brand: pattern_for("calls", domains) for brand, domains in rules["brands"].items()}
    return pattern_for("maker", rules["modules"]), brands
