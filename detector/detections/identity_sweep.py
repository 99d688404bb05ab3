from collections.abc import Iterator

from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.control import CHANGES, CONTROL_PROTOCOLS, protocol_name, total
from detector.detection import Description, Detection, Findings, Grouping, Who, exception
from detector.engine.distinct import DistinctCount
from detector.engine.trail import Trail
from detector.flow_layout import HOUR, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Outcome, Severity, Technique

_IDENTIFIED = tuple(each for each in CONTROL_PROTOCOLS if each != Protocol.MQTT)
# A scanner reads a few more things, such as a device's name and place.
_SCANNERS_READS = 8


class IdentitySweep(Detection):
    """Somebody only asks controllers what they are: many in turn, or one from outside."""

    name, kind = "identity_sweep", Kind.CONTROL
    only_protocols = _IDENTIFIED
    rules = ("identity_sweep", "outside_identification")

    class Settings(Detection.Settings):
        controllers: float = Field(6, gt=1, description="So many controllers are a sweep.")
        within_seconds: float = Field(
            10 * MINUTE, ge=1, le=86_400, description="They are asked within this time."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.asked, self.trail = DistinctCount(settings.within_seconds), Trail(settings.within_seconds)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.read_as(*self.only_protocols))):
            return
        asking = (flows.record("identifies") > 0) & flows.fresh & ~flows.has_shape(Shape.GROUP)
        if not (flows := flows.where(asking).unless(self.working_sessions, self.usual_controllers)):
            return
        # The internet's scanners ask every address. It is news that a controller answers them.
        if told := flows.where(flows.inbound & (flows.back_payload > 0)).unless(self.coap_discovery):
            yield self.found(told, by=told.protocol, rule="outside_identification", spoken=told.protocol)
        flows = flows.where(~flows.inbound)
        weight = flows.weights(self.browsing_tools)
        asked = self.asked.add(flows, by=flows.sender, item=(flows.receiver, flows.protocol), weight=weight)
        over = asked.level >= self.settings.controllers
        earlier = self.trail.add(flows, by=flows.sender, found=over, whole=True)
        if some := flows.where(over):
            yield self.found(
                some, by=some.sender, since=asked.since[over], earlier=earlier, spoken=some.protocol
            )

    @exception
    def working_sessions(self, flows: Flows) -> Column:
        """A driver checks a controller's model before it polls or programs it."""
        return (flows.record("reads") > _SCANNERS_READS) | (total(flows, *CHANGES) > 0)

    @exception
    def usual_controllers(self, flows: Flows) -> Column:
        """An asset inventory asks the same controllers every day."""
        return flows.mature & flows.usual_target

    @exception
    def coap_discovery(self, flows: Flows) -> Column:
        """CoAP's clients, outside ones too, begin with the list of resources."""
        return flows.read_as(Protocol.COAP)

    @exception(counts=0.1)
    def browsing_tools(self, flows: Flows) -> Column:
        """BACnet workstations, RSLinx and CoAP hubs ask each device that answered their broadcast."""
        return flows.read_as(Protocol.BACNET, Protocol.ENIP, Protocol.COAP) & (flows.answered | flows.local)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, 24 * HOUR if flow.inbound else self.idle)

    def describe(self, case: Case, who: Who) -> Description:
        event = f"{who.sender} asked {who.receiver} for make and model by {protocol_name(case)}"
        technique = Technique(id="T0888", name="Remote System Information Discovery")
        measures = {"controllers": case.receivers.count}
        if case.rule == "outside_identification":
            summary = f"{event} from outside, and had an answer: close the port at the firewall."
            return Description(summary, Severity.MEDIUM, measures, technique, outcome=Outcome.SUCCEEDED)
        summary = f"{event}, and did no work there: check that this is an inventory of your own."
        return Description(summary, Severity.MEDIUM, measures, technique)
