from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.context.lan import GROUP_MAC, is_private
from detector.context.settling import Settling
from detector.detection import Change, Description, Findings, Grouping, Who, exception
from detector.devices.makers import maker_of
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.flow_layout import DAY, HOUR, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.addresses import format_mac
from redshank_core.incident import Kind, Severity

# Longer than a seasonal device is put away.
_MEMORY = 400 * DAY
# So many new MACs within some ten minutes may be made up.
_CROWD = 20
_KNOWN, _MATURE = 1, 2


class NewDevice(Change):
    """A MAC that has never been seen sends or answers on a segment that has been learnt.

    An address alone is no device: it may be a known one's new lease.
    """

    name, kind = "new_device", Kind.NEW_BEHAVIOUR
    idle = HOUR

    class Settings(Change.Settings):
        private_macs: bool = Field(
            False, description="Also tell of locally administered MACs, on a segment that has no phones."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.settling = Settling()
        self.seen, self.told = History(_MEMORY, lasting=True), History(_MEMORY, lasting=True)
        self.arrivals = FadingCount(10 * MINUTE)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        settled_at = self.settling.settled_at(flows)
        if not (ends := _ends(flows)):
            return
        past = self.seen.add(ends, by=ends.mac, value=ends.age)
        # The baselines may be older than this detection, and know a host that it has yet to see.
        older = (past.first_value & _KNOWN) | ((past.bits | ends.age) & _MATURE)
        new = (past.first > settled_at) & (older == 0)
        if not new.any():
            return
        ends = ends.having(since=past.first, arriving=~past.seen).where(new)
        arrivals = self.arrivals.add(ends, by=ends.mac * 0, amount=ends.arriving * 1.0)
        ends = ends.having(crowded=arrivals.level > _CROWD)
        ends = ends.where(_is_own(ends) & ~ends.has_shape(Shape.RADIO))
        ends = ends.unless(self.private_macs, self.passing_frames)
        ends = ends.where(~self.told.add(ends, by=ends.mac).seen)
        for side in (~ends.answering, ends.answering):
            if some := ends.where(side):
                # What it does first is its habit, and must not be struck from its baseline.
                some = some.turned(some.answering).changed(sender_device=some.mac, enrolled=False)
                yield self.found(some, by=some.mac, since=np.full(len(some), np.inf))

    @exception
    def private_macs(self, flows: Flows) -> Column:
        """Phones and laptops make up a locally administered MAC, and change it (RFC 9724)."""
        return is_private(flows.mac) & (not self.settings.private_macs)

    @exception
    def passing_frames(self, flows: Flows) -> Column:
        """Anyone can forge a MAC, so it must hold a connection, or stay a minute while few others arrive."""
        connected = flows.tcp & flows.talk & (flows.proven | flows.answered)
        stays = (flows.until - flows.since >= MINUTE) & ~flows.tcp
        return ~connected & (flows.crowded | ~(stays | flows.answering))

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, wave=0)

    def describe(self, case: Case, who: Who) -> Description:
        if case.senders.count > 1:
            summary = f"{who.sender} are new on this segment: check that they belong here."
        else:
            mac = int(case.senders.main["mac"])
            made = f", made by {maker}," if (maker := maker_of(mac)) else ""
            event = f"A device with the MAC {format_mac(mac)}{made} is new on this segment as {who.sender}"
            summary = f"{event}: check that it belongs here."
        return Description(summary, Severity.LOW, {"devices": case.senders.count}, names_port=False)


def _ends(flows: Flows) -> Flows:
    """Each flow once for its sender's `mac`, and once more for that of a receiver that is `answering`."""
    macs, ages = np.empty((2, len(flows), 2), np.int64)
    by_mac = (flows.device != 0) & (flows.device != flows.sender)
    macs[:, 0] = np.where(by_mac, flows.device, flows.sender_mac) * (flows.packets > 0)
    macs[:, 1] = flows.receiver_mac * (flows.answered | flows.talk)
    ages[:, 0] = (flows.known * _KNOWN | flows.mature * _MATURE) * (by_mac & flows.sender_home)
    ages[:, 1] = flows.receiver_is_device * _KNOWN
    if flows.has_any(Shape.ARP):
        asking = flows.has_shape(Shape.ARP)
        macs[asking, 1] = flows.where(asking).claims("mac")[:, 0]
    (places,) = np.nonzero(((macs != 0) & (macs & GROUP_MAC == 0)).ravel())
    return flows.take(places >> 1).having(
        mac=macs.ravel()[places], age=ages.ravel()[places], answering=places & 1 == 1
    )


def _is_own(ends: Flows) -> Column:
    """The MAC is that of a host of ours with this address, and not of a router on the way."""
    answers = ends.receiver_home & ends.answered
    answers &= ends.has_shape(Shape.ARP) | (ends.receiver_device == ends.mac)
    return np.where(ends.answering, answers, ends.enrolled & (ends.device == ends.mac))
