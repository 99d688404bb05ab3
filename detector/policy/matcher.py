"""Which calls break which rules.

Calls that lie in the same places of all range sets are alike to every rule, so only one of them is judged.
Bitmaps give the rules that cover it, and only those rules' entries are tried.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from detector.context.flows import Column
from detector.engine.counter import key
from detector.policy.calls import CHANGES, Calls
from detector.policy.range_sets import HostSets, NameSets, RangeSets, set_bits
from detector.policy.rules import EVERY_OPERATION, Entry, Profile, Rule
from redshank_core.feedback.weekly import WEEK_MINUTES
from redshank_core.flows import SECOND, Missing

# Of the rules that one flow breaks, so many are told, the gravest first.
MAX_BREACHES = 4
# So many pairs of a call and an entry are held at once.
_PAIRS = 1 << 19
# Every zone's offset changes at a whole quarter of an hour.
_QUARTER = 900
# The first of January 1970 was a Thursday.
_EPOCH_MINUTE = 3 * 24 * 60


class Breaches(NamedTuple):
    """In the order of the calls."""

    call: Column
    rule: Column
    # It would have been allowed at another time.
    off_hours: Column
    # The operations that made it a breach, where it is allowed without them.
    operations: Column

    def take(self, rows: np.ndarray) -> "Breaches":
        return Breaches(*(column[rows] for column in self))


class _Places(NamedTuple):
    sender: Column
    receiver: Column
    service: Column
    sender_port: Column
    name: Column
    # A row for each time zone.
    minute: np.ndarray


class Matcher:
    def __init__(self, rules: Sequence[Rule], profiles: Sequence[Profile] = ()) -> None:
        self.rules = [*rules, *(each.outgoing for each in profiles), *(each.incoming for each in profiles)]
        # For each rule, the bit of the profile that the sender must have, and the receiver.
        bits, none = 1 << np.arange(len(profiles)), np.zeros(len(profiles), np.int64)
        self._of_sender = np.concatenate([np.zeros(len(rules), np.int64), bits, none])
        self._of_receiver = np.concatenate([np.zeros(len(rules), np.int64), none, bits])
        self.is_profile = self._of_sender | self._of_receiver != 0
        self.severities = np.array([rule.severity.rank for rule in self.rules])
        self._covers_groups = np.array([rule.covers_groups for rule in self.rules])
        self._counts = np.array([len(rule.entries) for rule in self.rules])
        self._firsts = self._counts.cumsum() - self._counts

        entries = [entry for rule in self.rules for entry in rule.entries]
        both: list[Rule | Entry] = [*self.rules, *entries]
        self._senders = HostSets([each.senders for each in both], len(self.rules))
        self._receivers = HostSets([each.receivers for each in both], len(self.rules))
        self._services = RangeSets([each.services for each in entries])
        self._sender_ports = RangeSets([each.sender_ports for each in entries])
        self._names = NameSets([each.names or None for each in entries])
        self._hours = RangeSets(
            [
                [span for window in each.hours for span in window.spans()] or [(0, WEEK_MINUTES)]
                for each in entries
            ]
        )
        self._zones = list(dict.fromkeys(each.hours[0].zone for each in entries if each.hours))
        self._zone_of = np.array([self._zones.index(e.hours[0].zone) if e.hours else 0 for e in entries], int)
        self._operations = np.array([each.operations for each in entries], np.int64)
        self._allows = np.array([each.allows for each in entries], bool)
        asked = {
            Missing.NAMES: any(each.names for each in entries),
            Missing.OPERATIONS: (self._operations != EVERY_OPERATION).any(),
        }
        # The groups of facts that any entry asks about.
        self.facts = [group for group, is_asked in asked.items() if is_asked]

    def breaches(self, calls: Calls) -> Breaches:
        """A call whose direction is a guess must break a rule whichever side began it."""
        found = self._breaches(calls)
        if len(doubtful := np.unique(found.call[calls.guessed[found.call]])):
            either_way = doubtful[self._breaches(calls.take(doubtful).reversed()).call]
            found = found.take(~calls.guessed[found.call] | np.isin(found.call, either_way))
        return found

    def _breaches(self, calls: Calls) -> Breaches:
        places = self._place(calls)
        traits = calls.operations << 2 | calls.to_group << 1 | calls.name_unknown
        alike = key(*places[:-1], *places.minute, traits, calls.sender_profiles, calls.receiver_profiles)
        chosen, sort = _distinct(alike)
        scopes = self._senders.members(places.sender[chosen]) & self._receivers.members(
            places.receiver[chosen]
        )
        # No part may hold more pairs than the limit, unless one call alone has.
        most = np.minimum(
            np.bitwise_count(scopes.view(np.uint64)).sum(1) * int(self._counts.max() + 1), _PAIRS
        )
        cuts = np.flatnonzero(np.diff(most.cumsum() // _PAIRS)) + 1
        parts = [
            self._judge(calls, places, rows, words)
            for rows, words in zip(np.split(chosen, cuts), np.split(scopes, cuts), strict=True)
        ]
        found = Breaches(*map(np.concatenate, zip(*parts, strict=True)))
        if not len(found.call):
            return found
        counts = np.bincount(sort[found.call], minlength=len(chosen))
        each_call, rows = _expand((counts.cumsum() - counts)[sort], counts[sort])
        return found.take(rows)._replace(call=each_call)

    def _place(self, calls: Calls) -> _Places:
        minutes = [self._hours.place(_minute_of_week(calls.start_ns, zone)) for zone in self._zones]
        return _Places(
            self._senders.place(calls.sender),
            self._receivers.place(calls.receiver),
            self._services.place(calls.service),
            self._sender_ports.place(calls.sender_port),
            self._names.place(calls.names)[calls.name],
            np.array(minutes, np.int64).reshape(len(minutes), len(calls)),
        )

    def _judge(self, calls: Calls, places: _Places, chosen: Column, scopes: np.ndarray) -> Breaches:
        """The breaches of the chosen calls, in that order."""
        order, rule = set_bits(scopes)
        call = chosen[order]
        # Discovery is broadcast to all, and is nobody's doing. A command is.
        covered = ~calls.to_group[call] | self._covers_groups[rule] | (calls.operations[call] & CHANGES != 0)
        covered &= ~self.is_profile[rule] | (self._profile_bits(calls, call, rule) != 0)
        order, call, rule = order[covered], call[covered], rule[covered]

        ever, now = self._allowed(calls, places, call, rule)
        wanted = calls.operations[call]
        found = Breaches(call, rule, wanted & ~ever == 0, (wanted & ~now) * (now != 0))
        broken = wanted & ~now != 0
        # A device that is tied to several profiles may do what any of them allows.
        for bits in (self._of_sender[rule], self._of_receiver[rule]) if self.is_profile.any() else ():
            broken &= (bits == 0) | ~np.isin(call, call[(bits != 0) & ~broken])
        rows = np.flatnonzero(broken)
        rows = rows[np.lexsort((-self.severities[rule[rows]], order[rows]))]
        return found.take(rows[np.arange(len(rows)) - order[rows].searchsorted(order[rows]) < MAX_BREACHES])

    def _profile_bits(self, calls: Calls, call: Column, rule: Column) -> Column:
        of_sender = calls.sender_profiles[call] & self._of_sender[rule]
        return of_sender | calls.receiver_profiles[call] & self._of_receiver[rule]

    def _allowed(self, calls: Calls, places: _Places, call: Column, rule: Column) -> tuple[Column, Column]:
        """For each pair of a call and a rule, the operations that are allowed at any hour, and at its own."""
        pair, entry = _expand(self._firsts[rule], self._counts[rule])
        for sets, own, skipped in (
            (self._services, places.service, 0),
            (self._receivers, places.receiver, len(self.rules)),
            (self._senders, places.sender, len(self.rules)),
            (self._sender_ports, places.sender_port, 0),
        ):
            fits = sets.contains(entry + skipped, own[call[pair]])
            pair, entry = pair[fits], entry[fits]
        fits = self._names.contains(entry, places.name[call[pair]])
        fits |= calls.name_unknown[call[pair]] & self._allows[entry]
        if (denies := fits & ~self._allows[entry]).any():
            first_denial = np.full(len(call), len(self._allows))
            np.minimum.at(first_denial, pair[denies], entry[denies])
            fits &= entry < first_denial[pair]
        pair, entry = pair[fits], entry[fits]

        ever, now = np.zeros((2, len(call)), np.int64)
        np.bitwise_or.at(ever, pair, self._operations[entry])
        if not self._zones:
            return ever, ever
        in_time = self._hours.contains(entry, places.minute[self._zone_of[entry], call[pair]])
        np.bitwise_or.at(now, pair[in_time], self._operations[entry[in_time]])
        return ever, now


def _distinct(keys: Column) -> tuple[Column, Column]:
    """A row for each different key, and for each row the number of its key among them."""
    distinct, numbers = np.unique(keys, return_inverse=True)
    rows = np.empty(len(distinct), np.int64)
    rows[numbers] = np.arange(len(keys))
    return rows, numbers


def _expand(firsts: Column, counts: Column) -> tuple[Column, Column]:
    """Each row `counts` times, beside the numbers from its first on."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) + (firsts - (counts.cumsum() - counts))[rows]


def _minute_of_week(times_ns: Column, zone: ZoneInfo) -> Column:
    seconds = (times_ns // SECOND).clip(min=0)
    quarters = seconds // _QUARTER
    distinct = np.unique(quarters[np.diff(quarters, prepend=-1) != 0])
    offsets = [zone.utcoffset(datetime.fromtimestamp(each * _QUARTER, zone)) for each in distinct.tolist()]
    local = seconds + np.array(offsets, "m8[s]").astype(np.int64)[distinct.searchsorted(quarters)]
    return (local // 60 + _EPOCH_MINUTE) % WEEK_MINUTES
