"""Addresses, ports and names as people type them. Each reader raises ValueError."""

import difflib
import ipaddress
import re
from collections.abc import Collection
from pathlib import Path

from detector.policy.rules import ANY, HOME, OUTSIDE, PORTS, Hosts, Span
from redshank_core.addresses import IPV4_PREFIX, Networks
from redshank_core.errors import InputError
from redshank_core.names import is_address
from redshank_core.phrases import printable
from redshank_core.vocabulary import PROTO_NAMES, Proto

MAX_FILE_BYTES = 8 << 20
WITH_PORTS = (Proto.TCP, Proto.UDP, Proto.SCTP)
_KEYWORDS = {"any": ANY, "*": ANY, "home": HOME, "outside": OUTSIDE}
# A ping is a ping in either version of IP.
PROTOCOLS: dict[str, tuple[int, ...]] = {
    name: (number,) for number, name in enumerate(PROTO_NAMES[:256]) if name not in ("ip", "any", "unas")
} | {"icmp": (Proto.ICMP, Proto.ICMP6), "icmpv6": (Proto.ICMP6,)}
_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")


def read_text(path: Path) -> str:
    with path.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return re.sub("\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: is not UTF-8 text; save it as that") from error


def shown(value: object) -> str:
    return printable(repr(value)[:80])


def one_of(word: str, choices: Collection[str], what: str) -> str:
    """In any letter case, and in the singular or the plural."""
    spelt = re.sub("[- ]", "_", word.strip().lower())
    if found := next((each for each in (spelt, f"{spelt}s", spelt.removesuffix("s")) if each in choices), ""):
        return found
    close = difflib.get_close_matches(spelt, choices, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"write one of {', '.join(choices)}"
    raise ValueError(f"unknown {what} {shown(word)}; {hint}")


def read_hosts(text: str) -> Hosts:
    """An address, a CIDR range, two addresses with a hyphen between them, or a keyword."""
    if keyword := _KEYWORDS.get(text.lower()):
        return keyword
    try:
        first, *rest = (ipaddress.ip_network(each.strip(), strict=False) for each in text.split("-", 1))
    except ValueError as error:
        raise ValueError(
            f"{shown(text)} is no address or range such as 10.20.0.0/24, nor any, home or outside"
        ) from error
    last = rest[0] if rest else first
    if first.version != last.version or int(first.network_address) > int(last.network_address):
        raise ValueError(f"{shown(text)} must run from a lower address to a higher one")
    base = IPV4_PREFIX * (first.version == 4)
    return Hosts(base + int(first.network_address), base + int(last.broadcast_address) + 1)


def lies_in(hosts: Hosts, networks: Networks) -> bool:
    for network in networks.ranges:
        first = IPV4_PREFIX * (network.version == 4) + int(network.network_address)
        if first <= hosts.first and hosts.end <= first + network.num_addresses:
            return True
    return False


def read_services(text: str) -> list[Span]:
    """Such as 502, 8000-8100, tcp/502, 502/tcp, udp, icmp, or ip/47 for a protocol by its number."""
    spelt = re.sub(r"\s", "", text.lower().replace("\N{EN DASH}", "-"))
    if number := re.fullmatch(r"ip/([01]?\d?\d|2[0-4]\d|25[0-5])", spelt, re.ASCII):
        return services_of((int(number[1]),), [(0, PORTS)])
    if spelt in PROTOCOLS:
        return services_of(PROTOCOLS[spelt], [(0, PORTS)])
    found = re.fullmatch(r"(?:(tcp|udp|sctp)[/:]?)?(\d{1,5})(?:-(\d{1,5}))?(?:/(tcp|udp|sctp))?", spelt, re.A)
    if not found or not int(found[2]) <= int(found[3] or found[2]) < PORTS:
        raise ValueError(f'{shown(text)} is no port such as 502, "tcp/502", "8000-8100" or "icmp"')
    protocols = PROTOCOLS.get(found[1] or found[4], WITH_PORTS)
    return services_of(protocols, [(int(found[2]), int(found[3] or found[2]) + 1)])


def services_of(protocols: Collection[int], ports: Collection[Span]) -> list[Span]:
    return [(each * PORTS + first, each * PORTS + end) for each in protocols for first, end in ports]


def read_name(text: str) -> str:
    """As `Entry.names` has it, where "*.example.com" is the domain and all below it."""
    spelt = text.strip().lower().removeprefix("*").removesuffix(".")
    dot, name = "." * spelt.startswith("."), spelt.removeprefix(".")
    if is_address(name):
        raise ValueError(f"{shown(text)} is an address, not a name")
    try:
        name = name.encode("idna").decode()
    except UnicodeError:
        name = ""
    if not _NAME.fullmatch(name) or (text.strip().startswith("*") and not dot):
        raise ValueError(f"{shown(text)} is no domain name such as example.com")
    return dot + name
