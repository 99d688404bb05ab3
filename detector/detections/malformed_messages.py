from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.control import CONTROL_PROTOCOLS, protocol_name, total
from detector.detection import Description, Detection, Findings, Grouping, Who, exception
from detector.engine.fading import FadingCount
from detector.engine.trail import earlier_in_count
from detector.flow_layout import MINUTE
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import duration


class MalformedMessages(Detection):
    """A client sends a controller or a broker many messages that break the protocol, as fuzzers do."""

    name, kind = "malformed_messages", Kind.CONTROL
    only_protocols = CONTROL_PROTOCOLS

    class Settings(Detection.Settings):
        messages: float = Field(20, gt=1, description="So many malformed messages to one server.")
        within_seconds: float = Field(
            5 * MINUTE, ge=1, le=86_400, description="Each fades by 1/e in this time."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.malformed = FadingCount(settings.within_seconds)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.read_as(*self.only_protocols))):
            return
        flows = flows.where(flows.record("malformed") > 0)
        if not (flows := flows.unless(self.dialects, self.stray_faults, self.tolerated)):
            return
        count = self.malformed.add(
            flows,
            by=(flows.sender, flows.receiver),
            amount=total(flows, "malformed"),
            threshold=self.settings.messages - 0.5,
        )
        if some := flows.where(count.over):
            yield self.found(
                some,
                by=(some.sender, some.protocol),
                since=count.since[count.over],
                earlier=earlier_in_count(flows, count, count.over),
                spoken=some.protocol,
                malformed=count.level[count.over],
            )

    @exception
    def dialects(self, flows: Flows) -> Column:
        """Makers bend their standards. Then the same few functions are sent again and again, and answered."""
        answered = (flows.record("refusals") == 0) & (4 * flows.back_payload > flows.payload)
        return answered & (flows.record("new_functions") <= 4) & (flows.back_packets > self.settings.messages)

    @exception
    def stray_faults(self, flows: Flows) -> Column:
        """A serial line behind a converter garbles a frame now and then."""
        return 20 * total(flows, "malformed") < total(flows, "reads", "writes")

    @exception
    def tolerated(self, flows: Flows) -> Column:
        """An MQTT broker hangs up on what it takes for malformed (MQTT 3.1.1, 4.8). This one has not."""
        return flows.read_as(Protocol.MQTT) & flows.answered & (~flows.fresh | (flows.duration > MINUTE / 2))

    def group(self, flow: Flow) -> Grouping:
        wave = None if flow.sender_home else flow.spoken
        return Grouping(self.hold, self.idle, series=(flow.sender, flow.spoken), wave=wave)

    def describe(self, case: Case, who: Who) -> Description:
        messages = int(np.ceil(case.most("malformed")))
        summary = (
            f"{who.sender} sent {who.receiver} {messages:,} or more malformed {protocol_name(case)} messages "
            f"in {duration(case.seconds)}: check that the receiver still works, and who runs the sender."
        )
        technique = Technique(id="T1499.004", name="Application or System Exploitation")
        return Description(summary, Severity.HIGH, {"malformed": messages}, technique)
