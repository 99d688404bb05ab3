from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flows
from detector.context.lan import GROUP_MAC, is_private, maker
from detector.detection import Description, Detection, Findings, Who, exception
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.trail import earlier_in_count
from detector.flow_layout import HOUR, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import count, duration

# What a new MAC counts that could be a real device's: of a maker that is new, and of any other.
_NEW_MAKER, _ANY_MAKER = 0.2, 0.01


class MacFlood(Detection):
    """Frames come from so many made-up MACs that a switch overflows, and sends traffic to every port."""

    name, kind = "mac_flood", Kind.FLOOD
    idle = 5 * MINUTE

    class Settings(Detection.Settings):
        macs: int = Field(
            50,
            ge=2,
            description="So many new MACs within ten seconds that no device can have, "
            "or a hundred times as many of any kind.",
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.macs, self.makers = History(HOUR), History(HOUR, limit=16_384)
        self.load = FadingCount(10)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        strange = ~flows.known & ~flows.routed & ~flows.answered & (flows.sender_mac != 0)
        if not (flows := flows.where(strange & ~flows.has_shape(Shape.RADIO))):
            return
        flows = flows.where(~self.macs.add(flows, by=flows.sender_mac).seen).unless(self.address_requests)
        if not flows:
            return
        macs = flows.sender_mac
        new_maker = ~self.makers.add(flows, by=maker(macs)).seen & ~is_private(macs)
        # Outside addresses come from a few routers' MACs, and no frame from a group's.
        foreign = flows.ipv4 & ~flows.sender_home & ~flows.has_shape(Shape.GROUP, Shape.ARP)
        impossible = (macs & GROUP_MAC != 0) | (new_maker & foreign)
        amount = np.where(impossible, 1.0, np.where(new_maker, _NEW_MAKER, _ANY_MAKER))
        load = self.load.add(flows, by=flows.vlan, amount=amount, threshold=self.settings.macs)
        if some := flows.where(load.over):
            earlier = earlier_in_count(flows, load, load.over)
            yield self.found(some, by=some.vlan, since=load.since[load.over], earlier=earlier)

    @exception
    def address_requests(self, flows: Flows) -> Column:
        """Made-up DHCP clients and routers have detections of their own."""
        return flows.read_as(Protocol.DHCP, Protocol.DHCPV6, Protocol.ROUTER_DISCOVERY)

    def describe(self, case: Case, who: Who) -> Description:
        event = f"Frames came from {count(case.flows, 'new MAC')} in {duration(case.seconds)}"
        advice = "find the switch port with the most MACs, disconnect it, and turn on port security"
        summary = f"{event}, which can make a switch send everyone's traffic to every port: {advice}."
        technique = Technique(id="T1040", name="Network Sniffing")
        return Description(summary, Severity.HIGH, {"macs": case.flows}, technique, names_port=False)
