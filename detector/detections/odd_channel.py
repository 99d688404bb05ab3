from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.channel import PortChannel
from detector.context import ports
from detector.context.flows import Column, Flows
from detector.detection import Description, Findings, Who, exception
from detector.engine.counter import key
from detector.engine.history import History
from detector.engine.rhythm import Rhythm
from detector.flow_layout import HOUR, MINUTE
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.incident import Technique
from redshank_core.phrases import duration

_CALLS, _FAILURES = 21, 30


class OddChannel(PortChannel):
    """From its first day, a device keeps up an unknown protocol on a port that no common cloud service uses.

    No baseline vouches for what was there from the start, so it is judged by its looks.
    """

    name = "odd_channel"

    class Settings(PortChannel.Settings):
        lasting_seconds: int = Field(2 * HOUR, ge=MINUTE, description="How long it must be kept up.")
        failing_seconds: int = Field(30 * MINUTE, ge=MINUTE, description="Or how long it must keep failing.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.channels, self.named = Rhythm(self.idle, lasting=True), History(self.idle, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (
            flows := flows.where(flows.tcp & flows.outbound & flows.enrolled & ~flows.has_role(ports.CLOUD))
        ):
            return
        named = self.named.add(flows, by=flows.channel, where=flows.recognised).seen
        flows = flows.having(named=named | flows.recognised).unless(self.housekeeping, self.known_protocols)
        beat, lasting = self.channels.add(flows, by=flows.channel), self.settings.lasting_seconds
        # Of a connection that began before we came, the ports must show that our device is the client.
        ours = (beat.calls > 0) | (flows.sender_port > np.maximum(flows.port, 1023))
        failing = (beat.failures >= _FAILURES) & (beat.age >= self.settings.failing_seconds)
        kept = (beat.held >= lasting) | ((beat.gaps + 1 >= _CALLS) & (beat.age >= lasting))
        found = (failing | kept) & ours & (beat.first < flows.learnt_at) & self.is_quiet(beat)
        # Most that work are a maker's own protocol, which is worth one look however its servers move.
        works = beat.failures * 2 < np.maximum(beat.calls, 1)
        by = np.where(works, flows.device, key(flows.device, flows.network, flows.habit))
        yield from self.found_channels(flows, beat, found, by=by, routine=works, period=beat.period)

    @exception
    def known_protocols(self, flows: Flows) -> Column:
        """TLS, HTTP, MQTT and the other protocols that the sensor knows are in order on any port."""
        return flows.named

    def describe(self, case: Case, who: Who) -> Description:
        called = f"{who.sender} kept calling {who.receiver} {on_service(case)}"
        event = f"{called}, which no common cloud service uses, for {duration(case.seconds)}"
        return self.describe_channel(case, event, technique=Technique(id="T1571", name="Non-Standard Port"))
