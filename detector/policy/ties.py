"""Which devices a MUD profile is about. A profile names none, so they are stated, or known by its signs."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.context.flows import Column, Flows
from detector.engine.counter import Composite, key
from detector.engine.distinct import DistinctCount
from detector.engine.history import History
from detector.flow_layout import DAY
from detector.policy.calls import DNS_PORT, Calls
from detector.policy.range_sets import Addresses, HostSets, NameSets, RangeSets
from detector.policy.rules import Profile

# Each is a bit of one word.
MAX_PROFILES = 63


class ProfileIndex:
    """From what a call shows to the bits of profiles."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.profiles, count = profiles, len(profiles)
        self._hosts = HostSets([each.hosts for each in profiles], count)
        self._macs = RangeSets([[(mac, mac + 1) for mac in each.macs] for each in profiles], count)
        signs = [each.signs for each in profiles]
        self._names = NameSets([each.names for each in signs], count)
        self._servers = HostSets([each.hosts for each in signs], count)
        self._called = RangeSets([each.called for each in signs], count)
        self._served = RangeSets([each.served for each in signs], count)
        # The bits of those whose devices are not stated.
        self.unstated = sum(1 << n for n, each in enumerate(profiles) if not (each.hosts or each.macs))
        # Bits that were learnt under another list of files mean nothing.
        self.key = zlib.crc32(repr([each.outgoing.name for each in profiles]).encode())
        names = ({name for entry in each.outgoing.entries for name in entry.names} for each in profiles)
        self.most_domains = max((len({tuple(n.split(".")[-2:]) for n in each}) for each in names), default=0)

    def stated(self, addresses: Addresses, macs: Column) -> Column:
        return _bits(self._hosts, addresses) | _bits(self._macs, macs)

    def shown(self, calls: Calls, flows: Flows) -> np.ndarray:
        """For each flow, the profiles whose signs its sender shows, and its receiver."""
        bits = np.zeros((len(flows), 2), np.int64)
        # A resolver asks outside for everybody's names.
        own_name = (flows.port != DNS_PORT) | flows.local
        np.bitwise_or.at(
            bits[:, 0], calls.row, _bits(self._names, calls.names)[calls.name] * own_name[calls.row]
        )
        bits[calls.row, 0] |= _bits(self._servers, calls.receiver)
        at_home = (flows.local & flows.talk)[calls.row]
        for side, sets in enumerate((self._called, self._served)):
            bits[calls.row, side] |= _bits(sets, calls.service) * at_home
        bits[:, 0] *= ~flows.forwards
        return bits


class Ties(Composite):
    """A segment's devices, by address and MAC together, since a lease may pass to another device."""

    def __init__(self) -> None:
        self.signs = History(30 * DAY, lasting=True)
        self.domains = DistinctCount(DAY, lasting=True)
        # The bits of the profiles that have applied to any flow.
        self.used = 0

    def tie(self, index: ProfileIndex, calls: Calls, flows: Flows, spare_domains: int) -> Calls:
        sides = (
            (Addresses(flows.sender_hi, flows.sender_lo, flows.sender_home), flows.sender_device),
            (Addresses(flows.receiver_hi, flows.receiver_lo, flows.receiver_home), flows.receiver_device),
        )
        bits = np.column_stack([index.stated(hosts, macs * hosts.home) for hosts, macs in sides])
        if index.unstated:
            bits = np.where(bits, bits, self._learnt(index, calls, flows, spare_domains) & index.unstated)
        self.used |= int(np.bitwise_or.reduce(bits, axis=None))
        return replace(calls, sender_profiles=bits[calls.row, 0], receiver_profiles=bits[calls.row, 1])

    def _learnt(self, index: ProfileIndex, calls: Calls, flows: Flows, spare_domains: int) -> np.ndarray:
        # The strided rows that `nonzero` gives would have the counters compiled again, in mid-capture.
        rows, sides = np.divmod(np.flatnonzero(np.column_stack([flows.sender_home, flows.receiver_home])), 2)
        ours, sends = flows.take(rows), sides == 0
        address = np.where(sends, ours.sender, ours.receiver)
        device = key(address, np.where(sends, ours.sender_mac, ours.receiver_mac), index.key)
        shown = index.shown(calls, flows)[rows, sides]
        before = self.signs.add(ours, by=device, value=shown, where=shown != 0).bits
        domains = self.domains.add(ours, by=device, item=ours.domain, weight=sends & (ours.domain != 0)).level
        # The owner's phone calls the maker too, among much else.
        is_product = domains <= index.most_domains + spare_domains
        bits = np.zeros((len(flows), 2), np.int64)
        bits[rows, sides] = (before | shown) * is_product
        return bits


def _bits(sets: RangeSets, values: object) -> Column:
    return sets.members(sets.place(values))[:, 0]
