from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.channel import PortChannel
from detector.context import ports
from detector.context.flows import Column, Flows
from detector.detection import Description, Findings, Who, exception
from detector.engine.counter import key
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.rhythm import Beat, Rhythm
from detector.flow_layout import DAY, HOUR, MINUTE, Shape
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.phrases import duration

_MILLION = 1e6


class Beacon(PortChannel):
    """A device calls a new peer again and again at a steady pace.

    A usual name is no new peer at any address. Else a cloud's new address or name takes over an old habit,
    while a beacon has a rhythm of its own, or comes on top.
    """

    name = "beacon"

    class Settings(PortChannel.Settings):
        calls: int = Field(8, ge=4, description="So many calls show a rhythm.")
        jitter: float = Field(
            0.35,
            gt=0,
            le=1,
            description="The gaps' mean deviation over their mean. At random it is 0.74.",
        )
        lasting_seconds: int = Field(5 * MINUTE, ge=0, description="The calls must go on for this long.")
        longest_period_seconds: int = Field(
            4 * HOUR, ge=10, le=DAY, description="Slower calls are no beacon."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        memory = 2 * settings.longest_period_seconds + HOUR
        self.channels = Rhythm(memory, lasting=True)
        # For each service of a device: its calls with their usual rhythms, and their recent number.
        self.habits, self.recent_calls = (
            History(45 * DAY, limit=262_144, lasting=True),
            FadingCount(DAY, lasting=True),
        )
        # Those two numbers as they were when a new channel began.
        self.calls_before, self.rate_before = History(memory, lasting=True), History(memory, lasting=True)
        self.beacons = History(self.idle, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        calls = flows.outbound & flows.enrolled & flows.has_shape(Shape.TALK, Shape.SYN, Shape.DATAGRAM)
        if not (flows := flows.where(calls).unless(self.housekeeping)):
            return
        beat = self.channels.add(flows, by=flows.channel)
        regular = (beat.gaps >= 3) & (beat.jitter < self.settings.jitter * beat.period)
        new = (beat.first >= flows.learnt_at) & ~flows.usual_peer
        # One bit for each half-octave of period.
        rhythm = 1 << np.minimum(2 * np.log2(np.maximum(beat.period, 2)), 60).astype(np.int64)
        service, call = key(flows.device, flows.habit), (beat.beat == flows.at) & (flows.opening | ~flows.tcp)
        habit = self.habits.add(
            flows, by=service, value=rhythm * (regular & ~new & ~flows.accepted_peer), where=call
        )
        recent = self.recent_calls.add(flows, by=service, amount=call)
        if not new.any():
            return
        days = np.maximum(flows.at - recent.since, HOUR) / DAY
        flows = flows.having(
            usual_rhythm=flows.usual_service & (habit.bits & (rhythm | rhythm << 1 | rhythm >> 1) != 0),
            calls_so_far=habit.count,
            usual_rate=(recent.level - call) / (DAY * -np.expm1(-days)),
        ).where(new)
        beat = Beat(beat.results[new])
        flows = self._with_pace(flows, beat)
        steady = (
            regular[new]
            & (beat.gaps >= self.settings.calls - 1)
            & (beat.age >= self.settings.lasting_seconds)
        )
        steady &= (beat.period <= self.settings.longest_period_seconds) & self.is_quiet(beat)
        excuses = (self.rotating_addresses, self.reconnecting, self.outages, self.browsing)
        sure = steady.copy()
        sure[steady] = flows.where(steady).weights(*excuses) > 0
        found = sure | self.beacons.add(flows, by=flows.channel, where=sure).seen
        yield from self.found_channels(
            flows,
            beat,
            found,
            period=beat.period * sure,
            routine=flows.stranger & self._may_have_moved(flows),
        )

    def _with_pace(self, flows: Flows, beat: Beat) -> Flows:
        """Since each channel began: its calls, all on its service, and how many would be usual."""
        before = self.calls_before.add(flows, by=flows.channel, value=flows.calls_so_far).first_value
        rate = self.rate_before.add(flows, by=flows.channel, value=flows.usual_rate * _MILLION).first_value
        expected = rate / _MILLION * (beat.beat - beat.first)
        return flows.having(
            own=beat.gaps,
            all=flows.calls_so_far - before,
            expected=expected,
            failures=beat.failures,
            held=beat.held > beat.period,
        )

    def _may_have_moved(self, flows: Flows) -> Column:
        """It has a usual rhythm, and the calls that it has added are within the noise of the others."""
        return flows.usual_rhythm & (flows.all - flows.expected < 2 * np.sqrt(flows.expected))

    @exception
    def rotating_addresses(self, flows: Flows) -> Column:
        """A cloud's new address takes over a usual rhythm or a service's usual calls, and adds none.

        Where the usual calls go on under their names, a stranger with their rhythm is none of theirs.
        """
        others, excess = flows.all - flows.own, flows.all - flows.expected
        alone = others < flows.own / 2
        on_top = ~alone & (excess > np.maximum(flows.own / 2, 2 * np.sqrt(flows.expected))) & flows.tcp
        on_top |= flows.stranger & ~alone & (excess > flows.own / 2)
        takes_over = flows.usual_service & (alone | flows.new_name) & (np.abs(excess) < flows.own / 4)
        return (flows.usual_rhythm & ~on_top) | takes_over

    @exception
    def reconnecting(self, flows: Flows) -> Column:
        """A device that usually holds a connection on this service tries again until it has one."""
        return (
            flows.holds_service
            & ((flows.failures > 0) | flows.held)
            & (flows.all - flows.own < flows.own / 2)
        )

    @exception(Shape.SYN)
    def outages(self, flows: Flows) -> Column:
        """A device that is cut off goes round its cloud's addresses, and checks its connection on others."""
        others_too = flows.usual_service & (flows.failures > flows.own) & (flows.all > 2 * flows.own)
        return (flows.cut_off & flows.has_role(ports.CLOUD)) | others_too

    @exception
    def browsing(self, flows: Flows) -> Column:
        """Web pages poll their servers, on a host with hundreds of peers."""
        return self.is_browsing(flows)

    def describe(self, case: Case, who: Who) -> Description:
        pace = f"about every {duration(case.most('period'))} for {duration(case.seconds)}"
        return self.describe_channel(
            case, f"{who.sender} called {who.receiver}, a new peer, {on_service(case)} {pace}"
        )
