from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.control import CONTROL_PROTOCOLS, REQUESTS, protocol_name, total
from detector.detection import Description, Detection, Findings, Grouping, Who, exception
from detector.engine.fading import FadingCount
from detector.engine.trail import earlier_in_count
from detector.flow_layout import MINUTE
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Severity, Technique

_TRIED = {"function_walk": "function codes", "unit_walk": "unit addresses", "address_walk": "data addresses"}
_COUNTS = ("new_functions", "new_units", "new_paths")
# A walk asks no more often than this for each thing that it tries.
_TRIES = 4


class FunctionWalk(Detection):
    """A client maps a controller by trying function codes, unit addresses or registers, mostly in vain."""

    name, kind = "function_walk", Kind.CONTROL
    only_protocols = CONTROL_PROTOCOLS
    rules = tuple(_TRIED)

    class Settings(Detection.Settings):
        functions: float = Field(
            16, gt=1, description="So many different function codes, if many are refused."
        )
        units: float = Field(16, gt=1, description="So many unit addresses, if most refuse or are silent.")
        addresses: float = Field(40, gt=1, description="So many missing registers, points or CoAP paths.")
        within_seconds: float = Field(
            10 * MINUTE, ge=1, le=86_400, description="A try fades by 1/e in this time."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.functions, self.units, self.addresses = (FadingCount(settings.within_seconds) for _ in range(3))

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.read_as(*self.only_protocols))):
            return
        if not (flows := flows.where(total(flows, *_COUNTS) > 0).unless(self.building_tools)):
            return
        counters = (self.functions, self.units, self.addresses)
        limits = (self.settings.functions, self.settings.units, self.settings.addresses)
        excuses = (
            (self.rich_clients,),
            (self.served_requests, self.repeated_polls, self.usual_polls),
            (self.served_requests, self.usual_polls),
        )
        for rule, fact, counter, limit, excused in zip(
            self.rules, _COUNTS, counters, limits, excuses, strict=True
        ):
            tried = flows.having(tries=total(flows, fact))
            amount = tried.tries * tried.weights(*excused)
            count = counter.add(
                flows, by=(flows.sender, flows.receiver), amount=amount, threshold=limit - 0.5
            )
            if some := flows.where(count.over):
                yield self.found(
                    some,
                    by=(some.sender, some.protocol),
                    rule=rule,
                    since=count.since[count.over],
                    earlier=earlier_in_count(flows, count, count.over),
                    spoken=some.protocol,
                    tried=count.level[count.over],
                )

    @exception
    def served_requests(self, flows: Flows) -> Column:
        """A master asks for what is there. Where no answers were captured, nothing says otherwise."""
        silent = (flows.answered | flows.udp & flows.heard_back) & (2 * flows.back_payload < flows.payload)
        return (2 * total(flows, "refusals") < flows.tries) & ~(silent & ~flows.read_as(Protocol.COAP))

    @exception(counts=0.4)
    def rich_clients(self, flows: Flows) -> Column:
        """Engineering software uses two dozen functions, nearly all of which the controller has."""
        return self.served_requests(flows)

    @exception
    def repeated_polls(self, flows: Flows) -> Column:
        """When the serial line behind a gateway fails, its master goes on asking for the same units."""
        return total(flows, *REQUESTS) > _TRIES * flows.tries

    @exception(counts=0.25)
    def usual_polls(self, flows: Flows) -> Column:
        """A controller's own master finds many things missing after a change to either of them."""
        return flows.mature & flows.usual_target

    @exception
    def building_tools(self, flows: Flows) -> Column:
        """BACnet's workstations learn what a device can do by asking, and errors are part of that."""
        return flows.read_as(Protocol.BACNET) & ~flows.inbound & (flows.record("new_functions") < 32)

    def group(self, flow: Flow) -> Grouping:
        wave = None if flow.sender_home else flow.spoken
        return Grouping(self.hold, self.idle, series=(flow.sender, flow.spoken), wave=wave)

    def describe(self, case: Case, who: Who) -> Description:
        tried = int(np.ceil(case.most("tried")))
        summary = (
            f"{who.sender} tried {tried:,} or more {protocol_name(case)} {_TRIED[case.rule]} "
            f"on {who.receiver}, as a tool that maps a controller does: find out who runs it."
        )
        technique = Technique(id="T0888", name="Remote System Information Discovery")
        return Description(summary, Severity.HIGH, {"tried": tried}, technique)
