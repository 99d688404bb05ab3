"""From incidents to the addresses that a firewall may block, and until when. The detector chose them."""

import ipaddress
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from redshank_core.addresses import PRIVATE_NETWORKS, Networks
from redshank_core.feedback.suppression import Suppressor
from redshank_core.incident import Incident
from redshank_core.phrases import printable, utc

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
# A segment's sensor takes the site's other segments for the outside.
_NEVER = Networks(
    (*PRIVATE_NETWORKS, "100.64.0.0/10", "0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/3", "::/64", "ff00::/8")
)
_TABLE = "inet redshank"


class Block(NamedTuple):
    address: Address
    until: datetime
    kind: str
    incident: str


class Blocklist(NamedTuple):
    blocks: list[Block]
    # How many addresses are left out, by the reason.
    left_out: Counter[str]


def blocklist(
    incidents: Iterable[Incident],
    feedback: Suppressor,
    spared: Networks,
    now: datetime,
    life: timedelta,
    *,
    from_now: bool = False,
) -> Blocklist:
    """`incidents` has each one's latest revision. A reason not to block an address outweighs all others."""
    blocks: dict[Address, Block] = {}
    reasons: dict[Address, str] = {}
    expired: set[Address] = set()
    for incident in map(feedback.apply, incidents):
        if not (response := incident.response):
            continue
        mark, until = (
            feedback.marks.get(incident.id),
            (now if from_now else min(incident.last_seen, now)) + life,
        )
        reasons |= dict.fromkeys(_addresses(response.shared), "shared with what your devices rely on")
        confirmed = response.block_if_confirmed if mark and mark.attack else ()
        for address in _addresses((*response.block, *confirmed)):
            if until <= now:
                expired.add(address)
            elif incident.suppressed_by or (mark and not mark.attack):
                reasons[address] = "suppressed or dismissed"
            elif any(address in each for each in (*_NEVER.ranges, *spared.ranges)):
                reasons[address] = "inside or allowed"
            elif address not in blocks or blocks[address].until < until:
                blocks[address] = Block(address, until, incident.kind, incident.id)
    left_out = Counter([*reasons.values(), *["expired"] * len(expired - blocks.keys() - reasons.keys())])
    kept = (block for address, block in blocks.items() if address not in reasons)
    return Blocklist(sorted(kept, key=lambda each: (each.address.version, each.address)), left_out)


def as_plain(blocks: Sequence[Block]) -> Iterator[str]:
    """Comments have lines of their own, which more programs can read."""
    for block in blocks:
        yield f"# until {utc(block.until.timestamp())}, for {block.kind} {printable(block.incident)}"
        yield str(block.address)


def as_nftables(blocks: Sequence[Block], now: datetime) -> Iterator[str]:
    """It replaces what the two sets hold, in one transaction, and leaves the table's chains alone."""
    yield f"# Written at {utc(now.timestamp())}. The timeouts count from when it is loaded."
    yield f"add table {_TABLE}"
    for version in (4, 6):
        name = f"{_TABLE} blocked_v{version}"
        yield f"add set {name} {{ type ipv{version}_addr; flags timeout; }}"
        yield f"flush set {name}"
        for block in (each for each in blocks if each.address.version == version):
            seconds = math.ceil((block.until - now).total_seconds())
            yield f"add element {name} {{ {block.address} timeout {seconds}s }}"


def _addresses(texts: Iterable[str]) -> Iterator[Address]:
    """From their bytes, as an IPv6 address may carry any text as its zone."""
    for text in texts:
        with suppress(ValueError):
            yield ipaddress.ip_address(ipaddress.ip_address(text).packed)
