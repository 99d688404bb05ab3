"""Which addresses of a census are one device, and whose MAC is on their frames."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from detector.flow_layout import HOUR, MINUTE
from redshank_core.flows import SECOND

# More unproven addresses than this that appear within a minute are taken for a flood's forged sources.
_CROWD = 16
_RETURN_SECONDS = 30
_LINK_LOCAL, _LINK_LOCAL6 = 0xFFFF_A9FE, -0x180


class Station(NamedTuple):
    """A row of `census.STATION`. It is `real` if something with this address is surely there."""

    key: int
    born: int
    seen: int
    mac: int
    address: int
    hi: int
    lo: int
    first_ns: int
    last_ns: int
    vlan: int
    vouched: bool
    replied: bool
    asks: bool
    leased: bool
    routed: bool
    real: bool

    @property
    def is_ipv4(self) -> bool:
        return self.hi == 0 and self.lo >> 32 == 0xFFFF

    @property
    def is_link_local(self) -> bool:
        return self.lo >> 16 == _LINK_LOCAL if self.is_ipv4 else self.hi >> 48 == _LINK_LOCAL6

    @property
    def is_passing(self) -> bool:
        return not (self.asks or self.leased) and self.last_ns - self.first_ns < _RETURN_SECONDS * SECOND

    @property
    def subnet(self) -> int:
        """A guess, as no frame carries a mask."""
        return self.lo >> 8


@dataclass
class Host:
    """`mac` is 0 where its frames bear another's. It `routes` if its MAC carries the outside's traffic."""

    mac: int
    stations: list[Station] = field(default_factory=list)
    routes: bool = False

    @property
    def addressed(self) -> list[Station]:
        """The one that stands for it comes first."""
        return sorted(
            (each for each in self.stations if each.address),
            key=lambda each: (each.is_link_local, not each.is_ipv4, each.routed, -each.last_ns, each.lo),
        )


def group_hosts(rows: np.ndarray, shared: set[int], gateways: set[int]) -> list[Host]:
    """The last two are the MACs that are known to carry several hosts' frames, and the outside's."""
    by_mac: dict[int, list[Station]] = defaultdict(list)
    for station in _stations(rows):
        by_mac[station.mac].append(station)
    others = by_mac.pop(0, [])
    carriers = {mac for mac, stations in by_mac.items() if mac in shared or _carries_others(stations)}
    carriers -= {mac for mac in carriers - gateways if _keeps_moving(by_mac[mac])}
    on_link = {each.subnet for mac in by_mac.keys() - carriers for each in by_mac[mac] if each.is_ipv4}
    hosts = []
    for mac, stations in by_mac.items():
        own = _own(stations, on_link) if mac in carriers else stations
        hosts.append(Host(mac, own, mac in gateways))
        others += set(stations).difference(own)
    hosts = _without_strays(hosts)
    claims = sorted(
        ((each, host) for host in hosts for each in host.stations), key=lambda pair: pair[0].last_ns
    )
    holders = {station.address: host for station, host in claims}
    # A router may answer ARP for an address, or refuse in its name, though nothing is there.
    for station in sorted(each for each in others if each.real and each.address):
        if station.address not in holders:
            hosts.append(holders.setdefault(station.address, Host(0)))
        holders[station.address].stations.append(station)
    return [host for host in hosts if any(each.real or each.vouched for each in host.addressed)]


def _stations(rows: np.ndarray) -> list[Station]:
    real = rows["proven"] | (rows["spoke"] & (rows["last_ns"] - rows["first_ns"] >= _RETURN_SECONDS * SECOND))
    doubtful = ~real & (rows["address"] != 0) & (rows["spoke"] | ~rows["vouched"])
    _, minutes, counts = np.unique(rows["born"][doubtful] // MINUTE, return_inverse=True, return_counts=True)
    real[doubtful] = counts[minutes] <= _CROWD
    kept = real | rows["vouched"] | rows["leased"] | (rows["address"] == 0)
    columns = (rows[name][kept].tolist() for name in Station._fields[:-1])
    return list(map(Station._make, zip(*columns, real[kept].tolist(), strict=True)))


def _carries_others(stations: list[Station]) -> bool:
    """A router between two of our networks may never be seen to carry a host that calls."""
    ipv4 = sorted(filter(_may_be_routed, stations), key=lambda each: each.born)
    unclaimed = [each for each in ipv4 if not (each.asks or each.leased)]
    if not unclaimed:
        return False
    at_once = any(one.subnet != other.subnet and other.born <= one.seen for one, other in pairwise(ipv4))
    # No lease changes so often.
    in_an_hour = any(
        last.born - first.born < HOUR for first, last in zip(unclaimed, unclaimed[2:], strict=False)
    )
    return at_once or in_an_hour or any(each.routed for each in unclaimed)


def _keeps_moving(stations: list[Station]) -> bool:
    """Some devices take a new lease each time that they wake, where a router's hosts talk at once."""
    ipv4 = sorted(filter(_may_be_routed, stations), key=lambda each: each.born)
    if len({each.subnet for each in ipv4}) > 1 or any(each.routed for each in ipv4):
        return False
    in_turn = [other.born - one.seen > _RETURN_SECONDS for one, other in pairwise(ipv4)]
    return 2 * sum(in_turn) > len(in_turn)


def _without_strays(hosts: list[Host]) -> list[Host]:
    """A forged or damaged frame has a MAC of its own, and the address of a device that is there all along."""
    settled = defaultdict(list)
    for station in (each for host in hosts for each in host.stations if not each.is_passing):
        settled[station.address, station.vlan].append(station)

    def is_stray(station: Station) -> bool:
        owners = settled[station.address, station.vlan] if station.is_passing else ()
        return any(each.first_ns <= station.last_ns and station.first_ns <= each.last_ns for each in owners)

    return [host for host in hosts if not all(map(is_stray, host.addressed))]


def _may_be_routed(station: Station) -> bool:
    return station.is_ipv4 and not station.is_link_local


def _own(stations: list[Station], on_link: set[int]) -> list[Station]:
    """Of a router's or a repeater's addresses in one subnet, one is its own if it alone has the best sign."""
    own, subnets = [], defaultdict(list)
    for station in stations:
        if station.leased or not (_may_be_routed(station) or station.routed):
            own.append(station)
        if _may_be_routed(station):
            subnets[station.subnet].append(station)
    for subnet, members in subnets.items():
        if any(each.leased for each in members):
            continue
        near = [each for each in members if subnet in on_link and not each.routed]
        best = (
            [each for each in members if each.asks]
            or [each for each in near if each.replied and each.real]
            or [each for each in near if each.replied]
            or near
        )
        own += best * (len(best) == 1)
    return own
