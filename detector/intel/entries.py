"""Indicators as people write them, and the count of those that cannot be used."""

import ipaddress
import re
from array import array
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from socket import AF_INET, AF_INET6, inet_pton

from redshank_core.addresses import PRIVATE_NETWORKS

_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}+\.)++[a-z][a-z0-9-]{1,62}")
# What may be an IPv4 address, or is a domain, that none of the checks below would skip.
_ORDINARY = re.compile(
    r"((?!0|127|22[4-9]|2[3-5]\d)[0-9.]++)"
    r"|(?:(?!local)[a-z0-9_-]{1,48}+\.){1,4}+(?!local)[a-z]{2,48}",
    re.ASCII,
)
_DEFANGED = re.compile(r"[\[({] ?(\.|dot|:|://|/) ?[\])}]|\\(\.)")
_LOCATION = re.compile(
    r"(?:[a-z][a-z0-9+]*://(?:[^/@]*@)?)?(?:\[(?P<v6>[0-9a-f:.]+)\]|(?:\*?\.)?(?P<host>[^/:?#@]+?)\.?)"
    r"(?::\d{1,5})?(?P<path>[/?#].*)?"
)
_OTHER_TYPE = re.compile(r"[0-9a-f]{32,128}|[^@/:]+(@|\[@\]|\[at\])[^@/]+|cve-[\d-]+|as\d+")
_OWN_NAME = re.compile(r"localhost\d?|local|broadcasthost|ip6-[a-z]+|.*\.(localhost|localdomain\d?)")
_MAX_NAME = 253
_MAPPED = 0xFFFF
# By an address's size in bytes. No list of attackers holds more than a /8, or than an IPv6 /16.
_WIDEST = {4: 2**24, 16: 2**112}


def _bounds(*cidrs: str) -> dict[int, list[tuple[int, int]]]:
    networks = [ipaddress.ip_network(cidr) for cidr in cidrs]
    return {
        size: [(int(each[0]), int(each[-1])) for each in networks if each.max_prefixlen == 8 * size]
        for size in _WIDEST
    }


_NO_HOSTS = _bounds("0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3", "::/64", "ff00::/8")
# Lists for firewalls hold these whole, as "bogons".
_EVERY_SITES = _bounds(*PRIVATE_NETWORKS, "100.64.0.0/10")


class Skip(StrEnum):
    UNREADABLE = "no address, range, domain or URL"
    OTHER_TYPE = "another type of indicator, such as a hash"
    TOO_WIDE = "a range or public suffix that would match far too much"
    LOCAL = "a name or address that every site has"
    EXPIRED = "expired"
    REVOKED = "revoked"
    COMPOUND = "a pattern that asks for more than one address or name can show"


class SkippedError(Exception):
    """Its argument is a `Skip`."""


class Entries:
    """A list while it is read. An entry's number is its index in `texts`. A `place` is a line or object."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.places = array("I")
        # Epoch seconds, for those that expire.
        self.expiry: dict[int, float] = {}
        # The numbers of the domains, and of the hosts on which only some URL is listed.
        self.domains, self.url_hosts = array("I"), array("I")
        # By an address's size in bytes: the ranges' numbers, and each one's first and last address.
        self.ranges = {size: (array("I"), bytearray()) for size in _WIDEST}
        self.skipped: Counter[Skip] = Counter()
        self.first_skipped: dict[Skip, int] = {}

    def skip(self, reason: Skip, place: int) -> None:
        self.skipped[reason] += 1
        self.first_skipped[reason] = min(place, self.first_skipped.get(reason, place))

    def add(self, value: str, place: int) -> None:
        """`value` is in lower case."""
        if self.add_ordinary(value, place):
            return
        try:
            self.texts.append(self._enter(value))
            self.places.append(place)
        except SkippedError as error:
            self.skip(error.args[0], place)

    def add_ordinary(self, value: str, place: int) -> bool:
        """The short way for nearly every entry of a long list. False if the value needs a closer look."""
        if not (found := _ORDINARY.fullmatch(value)):
            return False
        numbers = self.domains
        if found.lastindex:
            numbers, packed = self.ranges[4]
            try:
                packed += inet_pton(AF_INET, value) * 2
            except OSError:
                return False
        numbers.append(len(self.texts))
        self.texts.append(value)
        self.places.append(place)
        return True

    def _enter(self, value: str) -> str:
        """Returns the entry in its plain form."""
        if bounds := bounds_of(value):
            return self._enter_range(value, *bounds)
        if (plain := refanged(value)) != value and (bounds := bounds_of(plain)):
            return self._enter_range(plain, *bounds)
        if _OTHER_TYPE.fullmatch(plain):
            raise SkippedError(Skip.OTHER_TYPE)
        if not (location := _LOCATION.fullmatch(plain)):
            raise SkippedError(Skip.UNREADABLE)
        host, path = location["v6"] or location["host"], location["path"] or "/"
        # A mistyped range, such as 10.0.0.0/33, is no URL.
        if (bounds := bounds_of(host)) and ("://" in plain or not re.fullmatch(r"/[\d.]+", path)):
            return self._enter_range(host, *bounds)
        if not host.isascii():
            with suppress(UnicodeError):
                host = host.encode("idna").decode()
        if _DOMAIN.fullmatch(host):
            return self._enter_name(host, self.domains if path == "/" else self.url_hosts)
        is_suffix = plain == "*" or (plain.startswith(("*.", ".")) and host.isalpha())
        raise SkippedError(
            Skip.TOO_WIDE if is_suffix else Skip.LOCAL if is_own_name(host) else Skip.UNREADABLE
        )

    def _enter_name(self, name: str, numbers: "array[int]") -> str:
        if len(name) > _MAX_NAME:
            raise SkippedError(Skip.UNREADABLE)
        if ".local" in name and is_own_name(name):
            raise SkippedError(Skip.LOCAL)
        numbers.append(len(self.texts))
        return name

    def _enter_range(self, text: str, size: int, first: int, last: int) -> str:
        if last - first >= _WIDEST[size]:
            raise SkippedError(Skip.TOO_WIDE)
        for low, high in _NO_HOSTS[size]:
            if first <= high and low <= last:
                raise SkippedError(Skip.LOCAL)
        for low, high in _EVERY_SITES[size] if first < last else ():
            if first <= low and high <= last:
                raise SkippedError(Skip.LOCAL)
        numbers, packed = self.ranges[size]
        numbers.append(len(self.texts))
        packed += first.to_bytes(size) + last.to_bytes(size)
        return text


def is_own_name(name: str) -> bool:
    """What a hosts file calls the machine itself."""
    return _OWN_NAME.fullmatch(name) is not None


def is_indicator(value: str) -> bool:
    trial = Entries()
    trial.add(value, 0)
    return trial.skipped.keys() <= {Skip.TOO_WIDE, Skip.LOCAL}


def refanged(value: str) -> str:
    """Reports write evil[.]example and hxxp://, so that nobody follows a link by accident."""
    return _DEFANGED.sub(lambda found: (found[1] or found[2]).replace("dot", "."), value)


def bounds_of(text: str) -> tuple[int, int, int] | None:
    """Of an address, a CIDR range or FIRST-LAST: an address's size in bytes, the first and the last."""
    family, size = (AF_INET6, 16) if ":" in text else (AF_INET, 4)
    start, slash, length = text.partition("/")
    start, dash, end = start.partition("-")
    try:
        # Ten times as fast as `ipaddress`, and as strict.
        first = int.from_bytes(inet_pton(family, start))
        last = int.from_bytes(inet_pton(family, end)) if dash else first
        if slash:
            bits = int(length) if length.isdigit() else ipaddress.ip_network(text, strict=False).prefixlen
            rest = (1 << (8 * size - bits)) - 1
            first, last = first & ~rest, last | rest
    except (OSError, ValueError):
        return None
    if first >> 32 == last >> 32 == _MAPPED:
        size, first, last = 4, first & 0xFFFFFFFF, last & 0xFFFFFFFF
    return (size, first, last) if first <= last else None
