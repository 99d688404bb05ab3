from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.control import CONTROL_PROTOCOLS, protocol_name, total
from detector.detection import Description, Detection, Findings, Grouping, Who, exception
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.trail import earlier_in_count
from detector.flow_layout import DAY, HOUR, MINUTE
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Technique
from redshank_core.phrases import duration

_SECONDS = 10


class MessageFlood(Detection):
    """A client publishes to a broker, or writes to a controller, far faster than a process changes.

    It needs only one connection, whose packets are all answered, so it is no flood of packets.
    """

    name, kind = "message_flood", Kind.FLOOD
    only_protocols = CONTROL_PROTOCOLS
    idle = 5 * MINUTE

    class Settings(Detection.Settings):
        per_second: float = Field(200, gt=0, description="So many writes a second, for ten seconds.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.writes, self.busy = FadingCount(_SECONDS), History(7 * DAY, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.read_as(*self.only_protocols))):
            return
        amount = total(flows, "writes", "controls") * _SECONDS / np.maximum(flows.duration, _SECONDS)
        amount *= flows.weights(self.cyclic_outputs)
        if not (flows := flows.having(amount=amount).where(amount > 0)):
            return
        pair, limit = (flows.sender, flows.receiver), self.settings.per_second * _SECONDS
        count = self.writes.add(flows, by=pair, amount=flows.amount, threshold=limit, at_end=True)
        flows = flows.having(busy_since=self.busy.add(flows, by=pair, where=count.over).first)
        found = count.over & (flows.weights(self.busy_gateways) > 0)
        if some := flows.where(found):
            yield self.found(
                some,
                by=(some.receiver, some.protocol),
                since=count.since[found],
                earlier=earlier_in_count(flows, count, found),
                spoken=some.protocol,
                rate=count.level[found] / _SECONDS,
            )

    @exception(counts=0.2)
    def cyclic_outputs(self, flows: Flows) -> Column:
        """A controller writes several blocks of its remote outputs in each cycle of ten milliseconds."""
        return flows.local & flows.read_as(Protocol.MODBUS, Protocol.S7, Protocol.ENIP)

    @exception
    def busy_gateways(self, flows: Flows) -> Column:
        """A gateway or a bridge of ours speaks for a whole plant, day in and day out. It is told of once."""
        return flows.sender_home & (flows.at - flows.busy_since > 12 * HOUR)

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, series=(flow.receiver, flow.spoken))

    def describe(self, case: Case, who: Who) -> Description:
        rate = round(case.most("rate"))
        summary = (
            f"{who.sender} sent {who.receiver} {rate:,} or more {protocol_name(case)} messages a second "
            f"for {duration(case.seconds)}: stop the sender, or limit its rate."
        )
        technique = Technique(id="T0814", name="Denial of Service")
        return Description(summary, who.attack_severity, {"messages_per_second": rate}, technique)
