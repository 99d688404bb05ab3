from collections.abc import Iterator

from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.detection import Change, Description, Findings, Grouping, Who, exception
from detector.engine.distinct import DistinctCount
from detector.engine.history import History
from detector.flow_layout import DAY
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.facts import NameSource
from redshank_core.incident import Kind, Severity

# No check for an update or a connection moves this much.
_BULK_BYTES = 100_000
_HTTPS_PORT = 443


class NewName(Change):
    """A device calls a domain that it never has, on a port that it often uses.

    Phones and computers, which call dozens, have no new names.
    """

    name, kind = "new_name", Kind.NEW_BEHAVIOUR

    class Settings(Change.Settings):
        separate_per_day: int = Field(
            3, ge=1, description="A device's further new domains share an incident."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.domains, self.fetched = DistinctCount(DAY), History(2 * DAY, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.new_name & flows.usual_service & flows.talk)):
            return
        bulk = flows.back_payload > _BULK_BYTES + 10 * flows.payload
        earlier = self.fetched.add(flows, by=(flows.device, flows.domain), where=bulk).seen
        flows = flows.having(fetched=bulk | earlier, sends=flows.payload > _BULK_BYTES + flows.back_payload)
        if not (flows := flows.unless(self.updates)):
            return
        domains = self.domains.add(flows, by=flows.device, item=flows.domain).level
        yield self.found(
            flows,
            by=(flows.device, flows.domain),
            name=flows.server_name,
            sends=flows.sends,
            clear=(flows.port == _HTTPS_PORT) & (flows.record("name_source") == NameSource.HTTP),
            one_of_many=domains >= self.settings.separate_per_day + 1,
        )

    @exception
    def updates(self, flows: Flows) -> Column:
        """Firmware comes from whichever content network its maker uses this year."""
        return flows.fetched & ~flows.sends

    def group(self, flow: Flow) -> Grouping:
        shared = ("device", flow.device) if flow.one_of_many else ("domain", flow.domain)
        return Grouping(self.hold, self.idle, shared)

    def describe(self, case: Case, who: Who) -> Description:
        server = who.receiver if case.server[0] else f"{', '.join(case.texts['name'])} ({who.receiver})"
        event = f"{who.sender} began to contact {server} {on_service(case)}, a name not called before"
        if case.share("sends"):
            event += ", and sent far more than it received"
        elif case.share("clear"):
            event += ", in clear text on the port of HTTPS"
        # Makers move whole fleets to new domains.
        odd = (case.share("sends") or case.share("clear")) and case.senders.count < 5
        measures = {"flows": (case.flows, 0), "devices": case.senders.count}
        severity = Severity.MEDIUM if odd else Severity.LOW
        return self.change(case, event, "find out who owns that name", severity, measures=measures)
