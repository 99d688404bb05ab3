from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flows
from detector.detection import Description, Detection, Findings, Who, exception, lookalike
from detector.engine.fading import FadingCount
from detector.engine.trail import earlier_in_count
from detector.flow_layout import MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import count, duration

_SECONDS = 10
# Art-Net's full load is 44 frames a second for each of some hundred universes.
_FASTEST_LIGHTING = 5000


class BroadcastFlood(Detection):
    """A broadcast address or a multicast group is sent so many packets that every device must suffer."""

    name, kind = "broadcast_flood", Kind.FLOOD
    idle = 5 * MINUTE

    class Settings(Detection.Settings):
        packets_per_second: float = Field(
            500, gt=0, description="The lasting rate to one address. Ten seconds' worth at once will also do."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.packets = FadingCount(_SECONDS)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not flows.has_any(Shape.GROUP):
            return
        flows = flows.where(flows.has_shape(Shape.GROUP)).unless(self.streams)
        packets = flows.packets * _SECONDS / np.maximum(flows.duration, _SECONDS)
        threshold = self.settings.packets_per_second * _SECONDS
        load = self.packets.add(
            flows, by=(flows.receiver, flows.vlan), amount=packets, threshold=threshold, at_end=True
        )
        if found := flows.where(load.over):
            stream = found.udp & (found.packets > 50) & ~found.well_known
            earlier = earlier_in_count(flows, load, load.over)
            yield self.found(
                found,
                by=(found.receiver, found.vlan),
                since=load.since[load.over],
                earlier=earlier,
                stream=stream,
            )

    @exception
    def streams(self, flows: Flows) -> Column:
        """Television, sound, lighting and controllers' I/O are lasting flows to a group or a high port."""
        if not (lasting := flows.udp & (flows.packets > 50)).any():
            return lasting
        everyone = flows.sent_to("224.0.0.0/24", "239.255.255.250/32", "ff02::/16")
        multicast = flows.sent_to("224.0.0.0/4", "ff00::/8") & ~everyone
        paired = (flows.port == flows.sender_port) & ~flows.well_known & ~everyone
        return lasting & (multicast | (paired & (flows.packets < _FASTEST_LIGHTING * flows.duration)))

    @lookalike("a stream to everyone, as for stage lights")
    def stream(self, case: Case) -> bool:
        """One sender's lasting flow to a high port, at under 5,000 packets a second."""
        return case.share("stream") == 1 and case.senders.count == 1 and case.rate < _FASTEST_LIGHTING

    def describe(self, case: Case, who: Who) -> Description:
        sent = f"{who.sender} sent {count(case.packets, 'packet')} to everyone at {who.receiver}"
        severity = who.attack_severity
        advice = f"look for a loop between switches, or else {who.contain('isolate the sender')}"
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so check that first"
        summary = f"{sent} in {duration(case.seconds)}: {advice}."
        measures = {
            "packets_per_second": case.rate,
            "sources": case.senders.count,
        }
        return Description(
            summary, severity, measures, Technique(id="T1498.001", name="Direct Network Flood")
        )
