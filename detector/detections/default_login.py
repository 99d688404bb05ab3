from collections.abc import Iterator

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Party, Who, exception
from detector.flow_layout import DAY
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Outcome, Severity, Technique


class DefaultLogin(Detection):
    """A factory password is accepted from outside, or a device of ours gets into a stranger with one."""

    name, kind = "default_login", Kind.SHELL
    idle = DAY

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.record("default_logins") > 0)):
            return
        tried, accepted = flows.record("logins").astype(int), flows.record("accepted_logins")
        # More were factory pairs than failed, so one of those was let in.
        worked = (accepted > 0) & (flows.record("default_logins") > tried - accepted)
        flows = flows.where(worked).unless(self.own_network, self.public_services)
        by = (flows.sender * flows.sender_home, flows.receiver * ~flows.sender_home, flows.service)
        yield self.found(flows, by=by, terminal=flows.read_as(Protocol.TELNET))

    @exception
    def own_network(self, flows: Flows) -> Column:
        """Recorders and installers use factory passwords all day. A settled device's first telnet is news."""
        news = flows.read_as(Protocol.TELNET) & flows.mature & ~flows.varied & ~flows.usual_target
        return flows.local & ~news

    @exception
    def public_services(self, flows: Flows) -> Column:
        """Brokers and file servers that are open to all take pairs such as guest and guest."""
        return flows.outbound & ~flows.read_as(Protocol.TELNET)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, wave=(flow.service, flow.sender_home))

    def describe(self, case: Case, who: Who) -> Description:
        event = f"{who.sender} logged in to {who.receiver} {on_service(case)} with a factory password"
        advice = who.contain("isolate the sender, as bots spread this way")
        if not case.senders.home:
            advice = "reset the device, change its password and close that port to the outside"
        return Description(
            f"{event}: {advice}.",
            Severity.CRITICAL if case.share("terminal") else Severity.HIGH,
            technique=Technique(id="T1078.001", name="Default Accounts"),
            outcome=Outcome.SUCCEEDED,
            culprit=Party.SENDER,
        )
