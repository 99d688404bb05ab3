from collections.abc import Iterator

from pydantic import Field

from detector.channel import PortChannel
from detector.context.flows import Column, Flows
from detector.detection import Description, Findings, Who, exception
from detector.engine.rhythm import Rhythm
from detector.flow_layout import HOUR, MINUTE
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.phrases import duration


class HeldChannel(PortChannel):
    """A device holds a quiet connection to a new peer for hours."""

    name = "held_channel"

    class Settings(PortChannel.Settings):
        held_seconds: int = Field(2 * HOUR, ge=MINUTE, description="How long it must be open.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.channels = Rhythm(self.idle, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.outbound & flows.mature & ~flows.usual_peer)):
            return
        lasting = flows.tcp & flows.talk & (~flows.closed | ~flows.fresh | (flows.duration > MINUTE))
        excuses = (self.housekeeping, self.always_held, self.browsing)
        if not (flows := flows.where(lasting & flows.enrolled).unless(*excuses)):
            return
        beat = self.channels.add(flows, by=flows.channel)
        # A connection whose start we missed may be an old one.
        found = (beat.held >= self.settings.held_seconds) & (beat.calls > 0) & self.is_quiet(beat)
        yield from self.found_channels(flows, beat, found)

    @exception
    def always_held(self, flows: Flows) -> Column:
        """A device that holds a connection on this service as a habit may be moved to another server."""
        return flows.holds_service

    @exception
    def browsing(self, flows: Flows) -> Column:
        """Web pages hold connections open, on a host with hundreds of peers."""
        return self.is_browsing(flows)

    def describe(self, case: Case, who: Who) -> Description:
        held = f"{on_service(case)} for {duration(case.seconds)}"
        return self.describe_channel(
            case, f"{who.sender} held a quiet connection to {who.receiver}, a new peer, {held}"
        )
