from collections.abc import Iterator

from detector.context.flows import Column, Flow, Flows
from detector.control import total
from detector.detection import Description, Detection, Findings, Grouping, Who, exception, lookalike
from detector.engine.history import History
from detector.flow_layout import DAY, HOUR
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind, Outcome, Severity, Technique

_MEMORY, _NEWS = 100 * DAY, 12 * HOUR


class WildcardSubscriber(Detection):
    """An MQTT client subscribes to every topic (`#`), or to the broker's own (`$SYS/#`)."""

    name, kind = "wildcard_subscriber", Kind.CONTROL
    only_protocols = (Protocol.MQTT,)
    idle = HOUR

    def __init__(self, settings: Detection.Settings) -> None:
        super().__init__(settings)
        self.subscribers = History(_MEMORY, lasting=True)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        if not (flows := flows.where(flows.read_as(*self.only_protocols))):
            return
        if not (flows := flows.where(total(flows, "subscribes_all", "identifies") > 0)):
            return
        everything, system = flows.record("subscribes_all") > 0, flows.record("identifies") > 0
        began = self.subscribers.add(flows, by=(flows.sender, flows.receiver, everything)).first
        flows = flows.having(everything=everything, system=system, began=began)
        if flows := flows.unless(self.standing_subscribers, self.hubs_and_bridges, self.broker_monitors):
            yield self.found(
                flows,
                by=flows.sender,
                all_topics=flows.everything,
                broker_topics=flows.system,
                stranger=flows.inbound,
                delivered=flows.record("reads") > 0,
            )

    @exception
    def standing_subscribers(self, flows: Flows) -> Column:
        """A logger subscribes again each time that it connects. It is told of once."""
        return flows.at - flows.began > _NEWS

    @exception
    def hubs_and_bridges(self, flows: Flows) -> Column:
        """Home automation hubs and bridges between brokers take every topic, and publish as well."""
        return (flows.record("writes") > 0) & ~flows.system & ~flows.inbound

    @exception
    def broker_monitors(self, flows: Flows) -> Column:
        """Monitoring reads the broker's statistics, and no device's messages."""
        return ~flows.everything & ~flows.inbound

    @lookalike("a logger or a dashboard")
    def logger(self, case: Case) -> bool:
        """It is no outsider, and did not ask about the broker too."""
        return not (case.share("stranger") or case.share("broker_topics"))

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, wave=flow.receiver)

    def describe(self, case: Case, who: Who) -> Description:
        topics = "every MQTT topic" if case.share("all_topics") else "the broker's own MQTT topics"
        event = f"{who.sender} subscribed to {topics} on {who.receiver}"
        delivered = case.share("delivered") > 0
        severity = Severity.HIGH if case.share("stranger") and delivered else Severity.MEDIUM
        advice = "find out whose client it is, and limit subscriptions in the broker's access list"
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so check that you know it"
        return Description(
            f"{event}: {advice}.",
            severity,
            technique=Technique(id="T0802", name="Automated Collection"),
            outcome=Outcome.SUCCEEDED if delivered else Outcome.ATTEMPTED,
        )
