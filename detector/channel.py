"""What the detections of command channels share. A channel is a device's traffic with one outside service."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from detector.context import ports
from detector.context.flows import Column, Flow, Flows
from detector.detection import Change, Description, Findings, Grouping, Party, exception
from detector.engine.history import History
from detector.engine.rhythm import Beat
from detector.engine.trail import earlier_in_rhythm
from detector.flow_layout import MINUTE
from detector.incidents.case import Case
from redshank_core.incident import Kind, Technique
from redshank_core.vocabulary import Service

_CALL_BYTES = 50_000
_BROWSING_PEERS = 200
# Bytes of DNS over TCP: a question for the root, and a pair for a long name.
_SHORTEST_QUESTION, _LONGEST_QUESTIONS = 19, 150


class Channel(Change):
    kind = Kind.BEACON

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.told = History(self.idle, lasting=True)

    def found_channels(self, flows: Flows, beat: Beat, found: Column, **notes: Column) -> Iterator[Findings]:
        """A device's channels into one network on one port are one case, however the address moves."""
        if not (some := flows.where(found)):
            return
        notes = {name: values[found] for name, values in notes.items()}
        by = notes.pop("by") if "by" in notes else (some.device, some.network, some.habit)
        first = ~self.told.add(some, by=some.channel).seen
        earlier, since = earlier_in_rhythm(some, Beat(beat.results[found]), first), beat.first[found]
        yield self.found(
            some, by=by, rule=None, since=since, earlier=earlier, off_hours=some.off_hours, **notes
        )

    def is_quiet(self, beat: Beat) -> Column:
        """Orders are small."""
        return beat.bytes <= _CALL_BYTES * np.maximum(beat.flows, beat.age / MINUTE)

    def is_browsing(self, flows: Flows) -> Column:
        """A device's few names may have as many addresses as a browser has peers."""
        return flows.has_role(ports.WEB) & (flows.usual_peers >= _BROWSING_PEERS) & ~flows.stranger

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, (flow.network, flow.habit), series=(flow.device, flow.habit))

    def describe_channel(
        self, case: Case, event: str, advice: str = "find out who owns that address", **more: Any
    ) -> Description:
        period = {"period_seconds": case.most("period")} if case.most("period") else {}
        more.setdefault("technique", Technique(id="T1071", name="Application Layer Protocol"))
        more.setdefault("culprit", Party.RECEIVER)
        more.setdefault("sure", False)
        return self.change(case, event, advice, measures={"flows": case.flows, **period}, **more)


class PortChannel(Channel):
    """A channel to a port, which pings have none of."""

    @exception
    def housekeeping(self, flows: Flows) -> Column:
        """Devices ask for names and the time like clockwork. Other talk on their TCP ports is not excused."""
        if not (usual := flows.has_role(ports.HOUSEKEEPING)).any():
            return usual
        named = flows.recognised & flows.speaks(Service.DNS)
        question = (
            (flows.port == 53) & (flows.payload >= _SHORTEST_QUESTION) & (flows.payload < _LONGEST_QUESTIONS)
        )
        disguised = (
            flows.tcp & ((flows.port == 53) | (flows.port == 123)) & (flows.payload > 0) & ~named & ~question
        )
        return usual & ~disguised
