from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context import ports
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

_PROGRAMS = Body.ELF | Body.PE | Body.OTHER_PROGRAM
_PROCESSORS = Sign.FOR_ARM | Sign.FOR_MIPS | Sign.FOR_X86 | Sign.FOR_OTHER_PROCESSOR
_EXPLOITS = (
    Sign.EXPLOIT
    | Sign.COMMAND_INJECTION
    | Sign.CODE_INJECTION
    | Sign.LOOKUP_STRING
    | Sign.OVERFLOW
    | Sign.SHELLCODE
)
_CARRIED = Sign.EXECUTABLE | Sign.SCRIPT | Sign.DROPPER
# Proxies, and Windows' update services.
_UPDATE_PORTS = (3128, 8530, 8531)
_FTP_DATA_PORT = 20
# Mail, printing, rsync and file shares.
_FILE_PORTS = (25, 110, 139, 143, 445, 515, 548, 587, 873, 2049, 3260, 9100)
# A loader asks for its program with a word or less. A protocol for files says more.
_LOADER_BYTES = 64
_BOOT_IMAGE_BYTES, _TFTP_DATAGRAM_BYTES, _STAGE_BYTES = 1_000_000, 516, 50_000

# The surest first.
_STORIES = {
    "after_exploit": "fetched a program from {} just after it was sent an exploit",
    "dropper": "was given commands that fetch a program and run it, by {}",
    "many_processors": "fetched programs for several kinds of processor from {}",
    "disguised": "fetched a program that was passed off as another type of file, from {}",
    "bare_socket": "took a program over a bare socket from {}",
    "tftp": "fetched a program by TFTP from {}",
    "bare_address": "fetched a program from a bare address, {}",
    "odd_port": "fetched a program from {}, which is no usual port for updates",
    "scripted": "fetched a Windows program with a script or a command-line tool from {}",
}
_SURE = ("after_exploit", "dropper", "many_processors", "disguised", "bare_socket")


class Download(Detection):
    """A device fetches a program in a way that no update does.

    Updates come from a named host on a web port, and are mostly archives or firmware images.
    """

    name, kind = "download", Kind.DOWNLOAD
    rules = tuple(_STORIES)
    idle = HOUR

    class Settings(Detection.Settings):
        after_exploit_seconds: int = Field(
            5 * MINUTE,
            ge=1,
            description="For so long after an exploit, any program that a device fetches counts.",
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.exploited = History(settings.after_exploit_seconds)
        self.processors = History(5 * MINUTE, limit=4096)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        bodies = flows.record("response_bodies") & (_PROGRAMS | Body.SCRIPT) != 0
        if not (flows := flows.where(bodies | flows.shows(_CARRIED | _EXPLOITS) | self._is_stage(flows))):
            return
        attacked = flows.sent("signs") & _EXPLOITS.value != 0
        # On a bare socket a program may be pushed as well as fetched. From here on the sender is who gets it.
        pushed = self._is_bare(flows) & (flows.sent("signs") & _CARRIED.value != 0)
        # A terminal that shows a prompt only repeats what it is told.
        pushed &= flows.sent("signs") & Sign.SHELL_PROMPT.value == 0
        party = np.where(attacked | pushed, flows.receiver, flows.sender)
        exploited = self.exploited.add(flows, by=party, where=attacked).seen & ~attacked
        flows = flows.having(exploited=exploited, pushed=pushed).turned(pushed)
        if not (flows := flows.unless(self.copied_files, self.missed_requests)):
            return
        reasons = self._reasons(flows)
        first = np.select([reasons[rule] for rule in self.rules], range(len(self.rules)), -1)
        for number in np.unique(first[first >= 0]).tolist():
            some = flows.where(first == number)
            by, rule = (some.sender, some.receiver), self.rules[number]
            fetched = np.full(len(some), rule != "dropper")
            yield self.found(
                some.turned(some.pushed),
                by=by,
                rule=rule,
                pushed=some.pushed,
                local=some.local,
                fetched=fetched,
            )

    def _reasons(self, flows: Flows) -> dict[str, Column]:
        signs, bodies = flows.received("signs"), flows.record("response_bodies")
        traits = flows.record("request_traits")
        web, tftp, bare = flows.read_as(Protocol.HTTP), flows.read_as(Protocol.TFTP), self._is_bare(flows)
        ftp = bare & (flows.speaks(Service.FTP_DATA) | (flows.port == _FTP_DATA_PORT))
        by_tool = traits & (RequestTrait.COMMAND_LINE_CLIENT | RequestTrait.NO_USER_AGENT) != 0
        nameless = np.where(web, traits & RequestTrait.BARE_ADDRESS != 0, ~flows.has_name)
        # Scripts are read as well as run, so they count only where no browser asked.
        script = (bodies & Body.SCRIPT != 0) | (signs & Sign.SCRIPT.value != 0)
        program = (bodies & _PROGRAMS != 0) | (script & (by_tool | tftp))
        program |= bare & (signs & (Sign.EXECUTABLE | Sign.SCRIPT).value != 0)
        quoted = (bodies & (Body.HTML | Body.JSON | Body.XML) != 0) & ~nameless
        kinds = signs & _PROCESSORS.value
        before = self.processors.add(flows, by=(flows.sender, flows.receiver), value=kinds)
        kinds |= before.bits.astype(np.uint64)
        usual_port = flows.has_role(ports.WEB) | flows.to_port(*_UPDATE_PORTS)
        odd = program & (flows.weights(self.update_agents, self.device_pages, self.usual_source) > 0)
        return {
            "after_exploit": program & flows.exploited,
            "dropper": (signs & Sign.DROPPER.value != 0) & ~quoted & (flows.tcp | tftp),
            "many_processors": program & (np.bitwise_count(kinds) >= 3) & ~bare,
            "disguised": odd & (signs & Sign.DISGUISED_PROGRAM.value != 0),
            "bare_socket": bare & ~ftp & ((odd & self._asks_little(flows)) | self._is_stage(flows)),
            "tftp": odd & tftp & ~self.network_boot(flows),
            "bare_address": odd & nameless & (web | (ftp & ~flows.local & ~flows.pushed)),
            "odd_port": odd & web & ~usual_port & ~flows.local,
            "scripted": odd & web & (by_tool | self._poses(flows)) & (bodies & Body.PE != 0) & ~flows.local,
        }

    def _is_bare(self, flows: Flows) -> Column:
        return flows.read_as(Protocol.NONE, Protocol.TELNET)

    def _poses(self, flows: Flows) -> Column:
        """Macros and loaders call themselves Mozilla, but follow no link and name no language."""
        of_browser = flows.record("request_traits") & (RequestTrait.BROWSER | RequestTrait.REFERRED) != 0
        return np.char.startswith(flows.record("identity"), b"Mozilla/") & ~of_browser

    def _asks_little(self, flows: Flows) -> Column:
        """Before the first large packet that it was sent."""
        sizes = flows.record("first_sizes") * np.where(flows.from_src, 1, -1)[:, None]
        early = np.cumsum(sizes < -500, axis=1) == 0
        return (sizes * (early & (sizes > 0))).sum(axis=1) <= _LOADER_BYTES

    def _is_stage(self, flows: Flows) -> Column:
        """An encoded program: a silent caller is sent four bytes of length and a burst, and then talks."""
        found = flows.opening & (flows.back_payload > _STAGE_BYTES) & (flows.payload > 0)
        if some := flows.where(found):
            sizes = some.record("first_sizes") * np.where(some.from_src, 1, -1)[:, None]
            burst = (sizes[:, 0] == -4) & (sizes[:, 1:4] < -500).all(axis=1)
            found[found] = burst & some.read_as(Protocol.NONE) & (some.back_payload < 40 * _STAGE_BYTES)
        return found

    @exception
    def copied_files(self, flows: Flows) -> Column:
        """Shares, backups and mail carry programs and scripts all day."""
        return self._is_bare(flows) & (flows.to_port(*_FILE_PORTS) | np.isin(flows.sender_port, _FILE_PORTS))

    @exception
    def missed_requests(self, flows: Flows) -> Column:
        """A web download whose request was missed looks like a bare socket, and may be of any archive."""
        on_web_port = flows.has_role(ports.WEB) | (ports.ROLES[flows.sender_port] & ports.WEB != 0)
        return flows.read_as(Protocol.NONE) & flows.tcp & on_web_port & ~flows.opening

    @exception
    def update_agents(self, flows: Flows) -> Column:
        """Windows' Delivery Optimization and its like fetch ranges of a file from nameless caches."""
        return flows.record("request_traits") & RequestTrait.RANGE != 0

    @exception
    def device_pages(self, flows: Flows) -> Column:
        """A camera's page offers its browser plug-in, and is called by address."""
        followed = RequestTrait.BROWSER | RequestTrait.REFERRED
        from_page = flows.record("request_traits") & followed == followed
        return from_page & flows.receiver_home & flows.has_role(ports.WEB)

    @exception
    def usual_source(self, flows: Flows) -> Column:
        """A device's own maker may serve it programs in any way."""
        return flows.mature & ~flows.varied & flows.usual_peer & flows.usual_service

    @exception
    def network_boot(self, flows: Flows) -> Column:
        """PXE asks a neighbour for large blocks (RFC 2348), and a router's image is megabytes."""
        large_blocks = np.abs(flows.record("first_sizes")).max(axis=1) > _TFTP_DATAGRAM_BYTES
        return flows.local & (large_blocks | (flows.back_payload > _BOOT_IMAGE_BYTES))

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, series=flow.receiver if flow.pushed else flow.sender)

    def describe(self, case: Case, who: Who) -> Description:
        device, source, culprit = who.sender, who.receiver, Party.RECEIVER
        isolate = who.contain("isolate the device")
        if case.share("pushed") > 0.5:
            device, source, culprit, isolate = source, device, Party.SENDER, "isolate the device"
        event = f"{device} " + _STORIES[case.rule].format(f"{source} {on_service(case)}")
        severity, advice = Severity.HIGH, f"{isolate}, and {who.block(culprit, 'check that source')}"
        commanded, fetched = case.rule == "dropper", case.share("fetched") > 0
        if commanded and fetched:
            event, severity = f"{event}, and then fetched a program from there", Severity.CRITICAL
        elif case.rule not in _SURE:
            advice = f"find out whether somebody meant to install it, and else {isolate}"
            severity = (
                Severity.MEDIUM if case.share("local") == 1 or case.rule == "scripted" else Severity.HIGH
            )
        elif case.rule in ("after_exploit", "many_processors"):
            severity = Severity.CRITICAL
        return Description(
            f"{event}: {advice}.",
            severity,
            technique=Technique(id="T1105", name="Ingress Tool Transfer"),
            outcome=None if commanded and not fetched else Outcome.SUCCEEDED,
            culprit=culprit,
            sure=case.rule in _SURE,
        )
