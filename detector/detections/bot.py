from collections.abc import Iterator

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Party, Who, exception
from detector.flow_layout import DAY
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Outcome, Severity, Technique
from redshank_core.signs import Sign
from redshank_core.vocabulary import Service

# Syslog, printing, rsync, SMB and NFS.
_FILE_PORTS = (514, 601, 515, 9100, 873, 139, 445, 2049)


class Bot(Detection):
    """A device speaks a botnet's or an implant's protocol in clear text: it checks in, or is given orders."""

    name, kind = "bot", Kind.BEACON
    idle = DAY

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.shows(Sign.BOT_CHECK_IN | Sign.BOT_COMMAND))):
            return
        checks_in, orders = Sign.BOT_CHECK_IN.value, Sign.BOT_COMMAND.value
        # An implant may listen as well as call, and a connection's start may have been missed.
        backwards = (flows.sent("signs") & checks_in == 0) & (flows.received("signs") & orders == 0)
        flows = flows.turned(backwards).unless(self.probes, self.other_protocols, self.files_and_logs)
        ordered = flows.received("signs") & orders != 0
        yield self.found(
            flows,
            by=flows.sender,
            ordered=ordered,
            pattern=flows.sent("patterns"),
            order=flows.received("patterns"),
        )

    @exception
    def probes(self, flows: Flows) -> Column:
        """Scanners on the internet send bots' greetings to any open port, to find their controllers."""
        return flows.inbound & (flows.received("signs") & Sign.BOT_COMMAND.value == 0)

    @exception
    def other_protocols(self, flows: Flows) -> Column:
        """A controller's registers may hold the same few bytes, and mail or a file may quote a bot."""
        carried = flows.recognised & flows.speaks(Service.SMTP, Service.POP3, Service.FTP_DATA)
        return carried | ~flows.read_as(Protocol.NONE, Protocol.TELNET, Protocol.HTTP)

    @exception
    def files_and_logs(self, flows: Flows) -> Column:
        """Logs in CEF have bars between their fields as a bot's greeting does, and files may quote one."""
        return flows.local & flows.to_port(*_FILE_PORTS)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, wave=(flow.receiver, flow.service))

    def describe(self, case: Case, who: Who) -> Description:
        ordered = case.share("ordered") > 0
        deed = "takes a bot's orders from" if ordered else "checks in as a bot with"
        advice = f"{who.contain('isolate it')} and {who.block(Party.RECEIVER, 'check that server')}"
        return Description(
            f"{who.sender} {deed} {who.receiver} {on_service(case)}: {advice}.",
            Severity.CRITICAL if ordered and who.ours else Severity.HIGH,
            technique=Technique(id="T1071", name="Application Layer Protocol"),
            outcome=Outcome.SUCCEEDED if ordered else None,
            culprit=Party.RECEIVER,
        )
