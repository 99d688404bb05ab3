"""A detection of your own: redshank scan capture.pcap --plugin examples/detection.py"""

from collections.abc import Iterator

from pydantic import Field

from detector.context.flows import Column, Flows
from detector.detection import Description, Detection, Findings, Who, exception
from detector.incidents.case import Case
from redshank_core.incident import Kind, Severity


class ClearText(Detection):
    """A device talks to an outside server in a protocol that has no encryption."""

    name, kind = "clear_text", Kind.NEW_BEHAVIOUR

    class Settings(Detection.Settings):
        ports: tuple[int, ...] = Field((21, 23, 1883), description="FTP, telnet and MQTT.")

    def observe(self, flows: Flows) -> Iterator[Findings]:
        calls = flows.where(flows.outbound & flows.talk & flows.to_port(*self.settings.ports))
        calls = calls.unless(self.empty_connections)
        yield self.found(calls, by=(calls.sender, calls.receiver, calls.port))

    @exception
    def empty_connections(self, flows: Flows) -> Column:
        """A check that the port is open gives nothing away."""
        return flows.payload == 0

    def describe(self, case: Case, who: Who) -> Description:
        summary = f"{who.sender} talked to {who.receiver} in clear text on port {case.port}: switch on TLS."
        return Description(summary, Severity.LOW)
