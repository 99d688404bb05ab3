"""What the names that a device calls say about it, whoever owns them."""

from collections.abc import Iterable
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

# Firmware calls its maker, some time servers and a few sites that prove a connection.
_FIRMWARE_DOMAINS = 20
# Public by their form, but the names in them are those of neighbours.
_LOCAL = (".arpa", ".fritz.box")


@lru_cache(maxsize=16_384)
def public_domain(name: str) -> str | None:
    """It is "example.co.uk" for "cdn.example.co.uk", and None for "printer.lan"."""
    return None if name.endswith(_LOCAL) else _suffixes().privatesuffix(name)


def runs_apps(called: Iterable[str]) -> bool:
    """Then the names are its user's choice, and not its maker's."""
    return len(set(map(public_domain, called)) - {None}) > _FIRMWARE_DOMAINS


@cache
def _suffixes() -> PublicSuffixList:
    # Else each tenant of a cloud is a domain of its own.
    return PublicSuffixList(accept_unknown=False, only_icann=True)
