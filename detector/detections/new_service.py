from collections.abc import Iterator

from pydantic import Field

from detector.context import ports
from detector.context.flows import Column, Flow, Flows
from detector.detection import Change, Description, Findings, Grouping, Who, exception
from detector.engine.distinct import DistinctCount
from detector.flow_layout import DAY, Shape
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.incident import Kind


class NewService(Change):
    """A device uses a protocol and port on the outside that it never has."""

    name, kind = "new_service", Kind.NEW_BEHAVIOUR

    class Settings(Change.Settings):
        separate_per_day: int = Field(
            3, ge=1, description="A device's further new services share an incident."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.services = DistinctCount(DAY)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.outbound & flows.mature & ~flows.usual_service)):
            return
        # A connection whose start we missed may be an old one.
        connection = flows.tcp & flows.opening & ~flows.has_shape(Shape.REPLY)
        calls = connection | (~flows.tcp & flows.has_shape(Shape.TALK, Shape.DATAGRAM))
        if not (
            flows := flows.where(calls & flows.enrolled).unless(
                self.housekeeping, self.computers, self.outages
            )
        ):
            return
        services = self.services.add(flows, by=flows.device, item=flows.habit).level
        yield self.found(
            flows,
            by=(flows.device, flows.habit),
            routine=flows.usual_peer | flows.has_role(ports.CLOUD),
            off_hours=flows.off_hours,
            one_of_many=(services >= self.settings.separate_per_day + 1) & ~flows.has_role(ports.CLOUD),
        )

    @exception
    def housekeeping(self, flows: Flows) -> Column:
        """Any device may begin to look up names, the time or its public address."""
        return flows.has_role(ports.HOUSEKEEPING)

    @exception
    def computers(self, flows: Flows) -> Column:
        """One more service means little on a host that uses dozens, except for remote logins and IRC."""
        return flows.varied & ~flows.has_role(ports.ADMIN | ports.COMMAND)

    @exception(Shape.SYN)
    def outages(self, flows: Flows) -> Column:
        """A device that is cut off checks its connection on other cloud ports."""
        return flows.cut_off & flows.has_role(ports.CLOUD) & ~flows.usual_peer

    def group(self, flow: Flow) -> Grouping:
        shared = (flow.device, flow.payload > 0) if flow.one_of_many else ("service", flow.habit)
        return Grouping(self.hold_for(flow), self.idle, shared)

    def describe(self, case: Case, who: Who) -> Description:
        event = f"{who.sender} began to contact {who.receiver} {on_service(case)}, a service not used before"
        measures = {"flows": (case.flows, 0), "devices": case.senders.count}
        return self.change(case, event, "check what changed", measures=measures)
