from collections.abc import Iterator

from pydantic import Field

from detector.channel import Channel
from detector.context.flows import Column, Flows
from detector.context.known_hosts import PUBLIC_RESOLVERS
from detector.detection import Description, Findings, Who, exception
from detector.engine.rhythm import Rhythm
from detector.flow_layout import HOUR, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.incident import Technique
from redshank_core.phrases import duration

_LONGEST_PERIOD, _JITTER = 4 * HOUR, 0.35


class PingBeacon(Channel):
    """A device pings an outside address at a steady pace, with data of its own or as it never did before."""

    name = "ping_beacon"

    class Settings(Channel.Settings):
        calls: int = Field(8, ge=4, description="So many pings, or bursts of them, show a rhythm.")
        lasting_seconds: int = Field(5 * MINUTE, ge=0, description="The pings must go on for this long.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.channels = Rhythm(2 * _LONGEST_PERIOD, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not flows.has_any(Shape.ECHO):
            return
        pings = flows.where(flows.has_shape(Shape.ECHO) & flows.outbound)
        if not (flows := pings.unless(self.connectivity_checks)):
            return
        beat = self.channels.add(flows, by=flows.channel)
        steady = (beat.gaps >= self.settings.calls - 1) & (beat.jitter < _JITTER * beat.period)
        steady &= (beat.age >= self.settings.lasting_seconds) & (beat.period <= _LONGEST_PERIOD)
        new = flows.mature & (beat.first >= flows.learnt_at)
        odd = (flows.record("odd_echoes") > 0) & (new | ~flows.mature) & ~flows.has_name
        plain = new & (flows.weights(self.usual_pingers) > 0)
        yield from self.found_channels(flows, beat, steady & (odd | plain), period=beat.period, odd=odd)

    @exception
    def connectivity_checks(self, flows: Flows) -> Column:
        """Devices ping public resolvers and their own cloud, and anything at all when they are cut off."""
        return flows.sent_to(*PUBLIC_RESOLVERS) | (flows.mature & flows.usual_peer) | flows.cut_off

    @exception
    def usual_pingers(self, flows: Flows) -> Column:
        """A device that pings its cloud follows it to new addresses, and people ping what they like."""
        return (flows.usual_service & flows.has_name) | flows.varied

    def describe(self, case: Case, who: Who) -> Description:
        how = "with data that no ordinary ping has" if case.share("odd") else "a new peer"
        pace = f"about every {duration(case.most('period'))} for {duration(case.seconds)}"
        technique = Technique(id="T1095", name="Non-Application Layer Protocol")
        return self.describe_channel(
            case, f"{who.sender} pinged {who.receiver}, {how}, {pace}", technique=technique
        )
