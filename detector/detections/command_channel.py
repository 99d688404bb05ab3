from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.channel import PortChannel
from detector.context import ports
from detector.context.flows import Column, Flows
from detector.detection import Description, Findings, Party, Who, exception
from detector.engine.rhythm import Rhythm
from detector.flow_layout import MINUTE
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.incident import Severity
from redshank_core.phrases import duration
from redshank_core.vocabulary import Service

_CALLS = 5


class CommandChannel(PortChannel):
    """A device keeps an IRC or telnet channel to an outside host, as bots do. This needs no baseline."""

    name = "command_channel"

    class Settings(PortChannel.Settings):
        lasting_seconds: int = Field(10 * MINUTE, ge=0, description="How long it must be kept, or tried.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.channels = Rhythm(self.idle, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.outbound & flows.tcp)):
            return
        # Content decides where there is any. Else it is the server's port, never the client's.
        chat = np.where(
            flows.recognised, flows.speaks(Service.IRC, Service.TELNET), flows.has_role(ports.COMMAND)
        )
        if not (flows := flows.where(chat & flows.enrolled).unless(self.housekeeping, self.client_ports)):
            return
        beat, lasting = self.channels.add(flows, by=flows.channel), self.settings.lasting_seconds
        found = (
            (beat.age >= lasting) & ((beat.flows >= _CALLS) | (beat.held >= lasting)) & self.is_quiet(beat)
        )
        yield from self.found_channels(flows, beat, found)

    @exception
    def client_ports(self, flows: Flows) -> Column:
        """Where the handshake was missed, that port may be the one of an outside client of our server."""
        serving = (flows.sender_port < 1024) | (ports.ROLES[flows.sender_port] != 0)
        return serving & ~flows.oriented & ~flows.recognised

    def describe(self, case: Case, who: Who) -> Description:
        kept = f"{on_service(case)} for {duration(case.seconds)}"
        event = f"{who.sender} kept an IRC or telnet channel to {who.receiver} {kept}, as bots do"
        advice = f"{who.contain('isolate it')} and {who.block(Party.RECEIVER, 'check that server')}"
        return self.describe_channel(case, event, advice, severity=Severity.HIGH, confidence=0.8, sure=True)
