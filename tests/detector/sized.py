"""A plug-in that takes a request of one size for an attack, so that tests of incidents rest on no pattern."""

from detector.detection import Description, Detection
from redshank_core.incident import Kind, Outcome, Severity

EXPLOIT_BYTES, SHELL_BYTES, DOWNLOAD_BYTES, TURNED_BYTES = 601, 602, 603, 604


class BySize:
    outcome = None

    def observe(self, flows):
        flows = flows.where(flows.payload == self.size)
        yield self.found(flows, by=(flows.sender, flows.receiver))

    def describe(self, case, who):
        return Description(f"{who.sender} met {who.receiver}: look.", Severity.HIGH, outcome=self.outcome)


class Exploit(BySize, Detection):
    """An exploit."""

    name, kind, size, outcome = "sized_exploit", Kind.EXPLOIT, EXPLOIT_BYTES, Outcome.ATTEMPTED

    def observe(self, flows):
        """Port 8001 has the internet's noise, which is one case."""
        flows = flows.where(flows.payload == self.size)
        aimed = flows.port != 8001
        yield self.found(flows, by=(flows.sender * aimed, flows.receiver * aimed))


class Shell(BySize, Detection):
    """A shell."""

    name, kind, size = "sized_shell", Kind.SHELL, SHELL_BYTES


class Download(BySize, Detection):
    """A download."""

    name, kind, size = "sized_download", Kind.DOWNLOAD, DOWNLOAD_BYTES


class Turned(BySize, Detection):
    """A shell, with whoever was called as its sender."""

    name, kind = "sized_turned", Kind.SHELL

    def observe(self, flows):
        flows = flows.where(flows.payload == TURNED_BYTES)
        yield self.found(flows.turned(flows.tcp), by=flows.sender)
