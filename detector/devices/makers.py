"""Who made a device: the holder of its MAC's prefix, and its brand where that is a module's maker."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from detector.context.lan import GROUP_MAC, PRIVATE_MAC
from detector.devices.hostnames import public_domain
from detector.devices.patterns import pattern_for, read_rules

# The holders of prefixes that are shared out in smaller blocks, or whose owner is withheld.
_NO_MAKERS = ("ieee registration authority", "private")
# The NTP pool gives each maker a zone in its name.
_TIME_ZONE = re.compile(r"([^.]+)\.pool\.ntp\.org$")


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
        name = str((address.iab or address.oui).registration().org).strip()
    except netaddr.NotRegisteredError:
        return None
    return None if name.lower() in _NO_MAKERS else name


def brand_of(maker: str | None, called: Sequence[str]) -> str | None:
    """None if its maker says more, or if it calls the clouds of several, as a phone or a hub does.

    A cloud that no rule knows is named by its domain.
    """
    if maker and not _pattern("maker", "modules").search(maker):
        return None
    found = {brand for name in called for brand in _brands_behind(name)}
    if maker and not found:
        shared = _pattern("calls", "shared")
        # One that also calls a private name may be home-made, and its cloud anybody's.
        domains = {public_domain(name) for name in called if not shared.search(name)}
        return domains.pop() if len(domains) == 1 else None
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=16_384)
def _brands_behind(name: str) -> tuple[str, ...]:
    zones = _TIME_ZONE.findall(name)
    return tuple(brand for brand, own in _brands().items() if own.search(name) or brand.lower() in zones)


@cache
def _pattern(kind: str, key: str) -> re.Pattern[str]:
    return pattern_for(kind, read_rules("brands.toml")[key])


@cache
def _brands() -> dict[str, re.Pattern[str]]:
    return {brand: pattern_for("calls", own) for brand, own in read_rules("brands.toml")["brands"].items()}
