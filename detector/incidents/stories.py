"""Incidents on one device within hours of each other are one story, and point to each other."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

from detector.flow_layout import HOUR
from detector.incidents.case import Case, Side
from redshank_core.flows import SECOND
from redshank_core.incident import MAX_RELATED, Kind
from redshank_core.state import State

STORY_SECONDS = 6 * HOUR
MAX_DEVICES = 4096
# Of each kind only so many are kept and pointed to, so that a stream of scans cannot crowd out a shell.
_OF_A_KIND = 4
# An open incident with new flows is revised within six hours, and so stays in its story.
_KEPT_SECONDS = 2 * STORY_SECONDS
# These say something of their sender alone. Its resolver, or the gateway that it poses as, is a bystander.
_OF_THE_SENDER = (Kind.BEACON, Kind.EXFILTRATION, Kind.TUNNEL, Kind.MINING, Kind.ARP_SPOOF, Kind.SPOOFING)


class Entry(NamedTuple):
    """An incident as it was last told. `began` and `seen` are the seconds of its first and last flow."""

    id: str
    case: int
    kind: str
    began: int
    seen: int


def devices_of(case: Case) -> list[Side]:
    """The single devices of ours that it is about. Where neither side is ours, either may be the device."""
    sides = [case.senders] if case.kind in _OF_THE_SENDER else [case.senders, case.receivers]
    any_ours = any(side.home for side in sides)
    return [side for side in sides if side.named and (side.home or not any_ours)]


def point(case: Case, incident_id: str, kind: str) -> bool:
    """False if it points there already, or has no room."""
    full = len(case.related) >= MAX_RELATED or [*case.related.values()].count(kind) >= _OF_A_KIND
    if full or incident_id in case.related or incident_id == case.id:
        return False
    case.related[incident_id] = kind
    return True


class Stories:
    """Each device's latest incidents, under its address and its MAC. Past the limit the stalest goes."""

    def __init__(self) -> None:
        # With the second at which each was last added to, and in that order.
        self._devices: OrderedDict[int, tuple[int, list[Entry]]] = OrderedDict()

    def beside(self, case: Case, second: int) -> list[Entry]:
        """The other incidents of its devices, the latest first."""
        while self._devices and next(iter(self._devices.values()))[0] < second - _KEPT_SECONDS:
            self._devices.popitem(last=False)
        entries = (each for key in _keys(case) for each in self._devices.get(key, (0, []))[1])
        others = {each.id: each for each in entries if each.case != case.number}
        return sorted(others.values(), key=lambda each: (-each.seen, each.id))

    def note(self, case: Case, second: int) -> None:
        own = Entry(case.id, case.number, case.kind, case.first_ns // SECOND, case.total("seen"))
        for key in _keys(case):
            entries = [each for each in self._devices.pop(key, (0, []))[1] if each.id != own.id]
            if len(alike := [each for each in entries if each.kind == own.kind]) >= _OF_A_KIND:
                entries.remove(alike[0])
            self._devices[key] = second, [*entries, own]
        while len(self._devices) > 2 * MAX_DEVICES:
            self._devices.popitem(last=False)

    def snapshot(self) -> State:
        return {
            str(key): [second, [[*each] for each in entries]]
            for key, (second, entries) in self._devices.items()
        }

    def restore(self, state: State) -> None:
        self._devices = OrderedDict(
            (int(key), (second, [Entry(*each) for each in entries]))
            for key, (second, entries) in state.items()
        )


def _keys(case: Case) -> Iterator[int]:
    for side in devices_of(case):
        yield int(side.main["key"])
        if side.home and side.main["mac"]:
            yield int(side.main["mac"])
