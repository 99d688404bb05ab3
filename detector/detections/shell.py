from collections.abc import Iterator

import numpy as np

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Party, Who, exception
from detector.engine.history import History
from detector.flow_layout import HOUR, MINUTE
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.fact_codes import Body, Protocol, RequestTrait
from redshank_core.incident import Kind, Outcome, Severity, Technique
from redshank_core.signs import Sign
from redshank_core.vocabulary import Service

_LIVE = Sign.SHELL_PROMPT | Sign.SHELL_BANNER
_SIGNS = _LIVE | Sign.SHELL_COMMAND | Sign.COMMAND_OUTPUT | Sign.WEB_SHELL
_TELNET_PORTS, _R_PORTS, _ADB_PORT, _FTP_DATA_PORT = (23, 2323), (512, 513, 514), 5555, 20
# Mail, news, printing and rsync.
_DOCUMENT_PORTS = (25, 110, 119, 143, 515, 587, 873, 9100)
_X11_PORTS = range(6000, 6064)
_CONTROL_BYTES, _HIGH_BYTES = 0, 7

_STORIES = {
    "reverse_shell": "{receiver} has a command line on {sender}, which called it {service} (a reverse shell)",
    "bind_shell": "{sender} has a command line on {receiver} {service} (a bind shell)",
    "web_shell": "{sender} runs commands on {receiver} through a web page {service} (a web shell)",
    "polling_shell": "{receiver} has a command line on {sender}, which polls it by HTTP {service}",
}


class Shell(Detection):
    """Somebody has a command line on a device without having logged in: on a bare socket, or through HTTP.

    The side that shows a prompt, a shell's greeting or the output of commands is the one that was taken.
    """

    name, kind = "shell", Kind.SHELL
    rules = tuple(_STORIES)
    idle = 2 * HOUR

    def __init__(self, settings: Detection.Settings) -> None:
        super().__init__(settings)
        self.commanded = History(10 * MINUTE, limit=4096)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        signed = flows.shows(_SIGNS)
        if self.commanded.is_idle(signed):
            return
        web = flows.read_as(Protocol.HTTP)
        bare = flows.read_as(Protocol.NONE, Protocol.TELNET, Protocol.FTP, Protocol.ECHO)
        yield from self._on_sockets(flows.where(signed & bare).unless(self.documents, self.remote_commands))
        yield from self._in_requests(flows.where(signed & web).unless(self.diagnostic_pages))
        yield from self._by_polling(flows.where(web))

    def _on_sockets(self, flows: Flows) -> Iterator[Findings]:
        sender, receiver = (self._evidence(flows, is_sender) for is_sender in (True, False))
        reverse = flows.where(sender > receiver).unless(self.terminals_under_way, self.x_terminals)
        yield self._found(reverse, "reverse_shell")
        bound = flows.where(receiver > sender).unless(self.terminals_under_way, self.telnet, self.debugging)
        yield self._found(bound, "bind_shell")

    def _evidence(self, flows: Flows, is_sender: bool) -> Column:
        """That this side is a shell: 3 if it says so, 2 if it prints as one, 1 if it answers a command."""
        own, other = (flows.sent, flows.received) if is_sender else (flows.received, flows.sent)
        commanded = _has(other("signs"), Sign.SHELL_COMMAND)
        # FTP's commands and a ping's filler are text too.
        typed = _is_text(other("byte_classes")) & flows.read_as(Protocol.NONE, Protocol.TELNET)
        printed = _has(own("signs"), Sign.COMMAND_OUTPUT) & (
            commanded | (typed & self._types(flows, is_sender))
        )
        # FTP has a `pwd` of its own, in either case (RFC 959).
        answers = commanded & _is_text(own("byte_classes")) & ~flows.read_as(Protocol.FTP)
        return np.select([_has(own("signs"), _LIVE), printed, answers], [3, 2, 1], 0)

    def _types(self, flows: Flows, shell_is_sender: bool) -> Column:
        """The other side sent a short line after a pause, as a person does and a monitor's agent does not."""
        sizes = flows.record("first_sizes") * np.where(flows.from_src == shell_is_sender, -1, 1)[:, None]
        return ((sizes > 1) & (sizes < 100) & (flows.record("first_gaps") >= 1000)).any(axis=1)

    def _in_requests(self, flows: Flows) -> Iterator[Findings]:
        sent, received = flows.sent("signs"), flows.received("signs")
        ran = _has(sent, Sign.SHELL_COMMAND) & _has(received, Sign.COMMAND_OUTPUT)
        served = (flows.record("status_2xx") > 0) & (flows.record("not_found") == 0)
        found = (
            ran | _has(received, Sign.SHELL_BANNER | Sign.WEB_SHELL) | (_has(sent, Sign.WEB_SHELL) & served)
        )
        yield self._found(flows.where(found), "web_shell")

    def _by_polling(self, flows: Flows) -> Iterator[Findings]:
        """The command comes in one response, and its output often goes back in another connection."""
        sent, ordered = flows.sent("signs"), _has(flows.received("signs"), Sign.SHELL_COMMAND)
        ordered &= flows.record("response_bodies") & (Body.HTML | Body.JSON | Body.XML) == 0
        before = self.commanded.add(flows, by=(flows.sender, flows.receiver), where=ordered).seen
        printed = _has(sent, Sign.COMMAND_OUTPUT)
        reports = (before & (flows.record("posts") > 0)) | ((before | ordered) & printed)
        yield self._found(flows.where(reports | _has(sent, Sign.SHELL_BANNER)), "polling_shell")

    def _found(self, flows: Flows, rule: str) -> Findings:
        patterns = flows.sent if rule in ("reverse_shell", "polling_shell") else flows.received
        by = (flows.sender, flows.receiver, self.rules.index(rule))
        return self.found(flows, by=by, rule=rule, pattern=patterns("patterns"), local=flows.local)

    @exception
    def documents(self, flows: Flows) -> Column:
        """Mail, print jobs and copied files may quote a session, and FTP lists a folder as `ls -l` does."""
        data = flows.speaks(Service.FTP_DATA) & flows.recognised
        mail = flows.speaks(Service.SMTP, Service.POP3, Service.IRC) & flows.recognised
        by_port = flows.to_port(*_DOCUMENT_PORTS) | (flows.sender_port == _FTP_DATA_PORT)
        return data | mail | (by_port & ~flows.shows(Sign.SHELL_BANNER))

    @exception
    def remote_commands(self, flows: Flows) -> Column:
        """rlogin, rsh and rexec say who the user is in their first bytes (RFC 1282), and show no login."""
        reserved = (flows.port >= min(_R_PORTS)) & (flows.port < 1024) & (flows.sender_port < 1024)
        return flows.tcp & (flows.to_port(*_R_PORTS) | reserved)

    @exception
    def terminals_under_way(self, flows: Flows) -> Column:
        """Where a session's start was missed, so was its login. A terminal sends each key by itself."""
        by_port = flows.to_port(*_TELNET_PORTS) | np.isin(flows.sender_port, _TELNET_PORTS)
        keys = (np.abs(flows.record("first_sizes")) == 1).sum(axis=1) >= 3
        terminal = by_port | flows.read_as(Protocol.TELNET) | (keys & ~flows.oriented)
        return flows.tcp & terminal & ~flows.opening

    @exception
    def telnet(self, flows: Flows) -> Column:
        """A prompt after a login is an administrator's. So is one on telnet's own port, from inside."""
        logins = flows.record("logins") + flows.record("accepted_logins") > 0
        inside = flows.to_port(*_TELNET_PORTS) & flows.sender_home
        return (flows.read_as(Protocol.TELNET) & logins) | inside

    @exception
    def x_terminals(self, flows: Flows) -> Column:
        """An xterm calls its user's display, and draws the prompt there in X11's binary requests."""
        return flows.local & flows.to_port(*_X11_PORTS) & ~_is_text(flows.sent("byte_classes"))

    @exception
    def debugging(self, flows: Flows) -> Column:
        """Developers and home automation reach a television's shell by the Android Debug Bridge."""
        return flows.local & flows.to_port(_ADB_PORT) & ~_is_text(flows.sent("byte_classes"))

    @exception
    def diagnostic_pages(self, flows: Flows) -> Column:
        """Routers have a page that runs commands, for an administrator who is inside and has logged in."""
        logged_in = flows.record("request_traits") & RequestTrait.AUTHORISED != 0
        return flows.local & logged_in & ~flows.shows(Sign.WEB_SHELL)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, series=(flow.sender, flow.receiver))

    def describe(self, case: Case, who: Who) -> Description:
        event = _STORIES[case.rule].format(sender=who.sender, receiver=who.receiver, service=on_service(case))
        technique = Technique(id="T1059", name="Command and Scripting Interpreter")
        if case.rule == "web_shell":
            technique = Technique(id="T1505.003", name="Web Shell")
        # A console server's raw port looks the same.
        may_be_console = case.rule == "bind_shell" and case.share("local") == 1
        calls_out = case.rule in ("reverse_shell", "polling_shell")
        advice = who.contain("isolate the device") if calls_out else "isolate the device"
        return Description(
            f"{event}: {advice}, and find out how the shell was started.",
            Severity.HIGH if may_be_console else Severity.CRITICAL,
            technique=technique,
            outcome=Outcome.SUCCEEDED,
            culprit=Party.RECEIVER if calls_out else Party.SENDER,
        )


def _has(signs: Column, wanted: Sign) -> Column:
    return signs & wanted.value != 0


def _is_text(classes: Column) -> Column:
    """Colours, telnet's options and accented letters are a small part of it."""
    total = classes.sum(axis=1)
    return (total > 0) & (4 * (classes[:, _CONTROL_BYTES] + classes[:, _HIGH_BYTES]) <= total)
