from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flows
from detector.context.lan import offer_has, station
from detector.detection import Description, Detection, Findings, Who, exception, lookalike
from detector.engine.counter import key
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.trail import Trail
from detector.flow_layout import DAY, HOUR, MINUTE
from detector.incidents.case import Case
from redshank_core.fact_codes import OfferTrait, Protocol
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import count, duration

_MEMORY = 45 * DAY
# Every router advertises at least this often (RFC 4861), so by then all of a network's are known.
_SETTLED = 30 * MINUTE
# A router that shuts down says so at most three times.
_FAREWELLS = 3
# What a later fragment begins with when the ICMPv6 header was pushed out of the first (RFC 7113).
_ROUTING_HEADER, _OPTIONS_HEADER = 43, 60


class RogueRouter(Detection):
    """IPv6 router advertisements draw traffic to a new router, withdraw the true one, or are a flood."""

    name, kind = "rogue_router", Kind.SPOOFING
    idle = HOUR

    class Settings(Detection.Settings):
        advertisements: int = Field(
            50, ge=10, description="So many to one address within ten seconds are a flood."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.links, self.routers, self.terms, self.addresses, self.holders = (
            History(_MEMORY, limit=4096, lasting=True) for _ in range(5)
        )
        self.suspects, self.latest = History(HOUR), History(HOUR)
        self.rate, self.flips, self.farewells = FadingCount(10), FadingCount(HOUR), FadingCount(2 * MINUTE)
        self.trail = Trail(_SETTLED, of_senders=True, limit=1024)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        hidden = (flows.proto == _OPTIONS_HEADER) | (flows.proto == _ROUTING_HEADER)
        if not (flows := flows.where(flows.read_as(Protocol.ROUTER_DISCOVERY) | hidden)):
            return
        flows = flows.where(
            (flows.record("offers") > 0) | (flows.sent_to("ff02::1/128") & (flows.ttl == 255))
        )
        # A host that solicits one router began the flow.
        if not (flows := flows.turned(flows.answered)):
            return
        offers = flows.record("offers")
        evasive = (offers == 0) | offer_has(flows, OfferTrait.FRAGMENTED)
        flood = self.rate.add(
            flows,
            by=(flows.vlan, flows.receiver),
            amount=offers * 10 / np.maximum(flows.duration, 10),
            threshold=self.settings.advertisements,
        ).over
        routes = flows.weights(self.stub_routers) > 0
        withdraws, forged = self._withdraws(flows, routes), offer_has(flows, OfferTrait.CONFLICTING)
        rival, blamed = self._rivals(flows, routes)
        blamed |= self.suspects.add(flows, by=station(flows), where=blamed).seen
        sure = evasive | flood | withdraws | forged | blamed
        found = sure | rival
        # Of two routers that appear together, either may be the rogue.
        earlier = self.trail.add(flows, by=(flows.vlan, sure | ~routes, sure), found=found, whole=True)
        notes = {"sure": sure, "flood": flood, "withdraws": withdraws, "forged": forged, "evasive": evasive}
        if some := flows.where(found):
            yield self.found(
                some, by=some.vlan, earlier=earlier, **{name: notes[name][found] for name in notes}
            )

    def _rivals(self, flows: Flows, routes: Column) -> tuple[Column, Column]:
        """A new default router that is unlike those before it; and whether it is surely the odd one."""
        prefix, resolver = flows.record("offered_prefix"), flows.record("offered_resolver")
        new = routes & ~self.routers.add(flows, by=station(flows), where=routes).seen
        states = flows.weights(self.transit_routers) > 0
        network = self.links.add(flows, by=flows.vlan, value=states, where=routes)
        settled, preferred = flows.at - network.first > _SETTLED, offer_has(flows, OfferTrait.HIGH_PREFERENCE)
        alike = self.terms.add(flows, by=(flows.vlan, prefix, *resolver.T), where=routes).seen
        # The routers of a redundant pair offer the same, and one may be preferred from the start.
        rival = new & network.seen & (~alike | (preferred & settled))
        rival &= settled | preferred | (states & (network.bits > 0))
        # On a network without IPv6, any router is the best one.
        was_a_host = new & flows.mature & ~flows.forwards & ~alike
        group_as_resolver = routes & (resolver[:, 0] >> 56 == 0xFF)
        return rival, (rival & (settled | preferred)) | was_a_host | group_as_resolver

    def _withdraws(self, flows: Flows, routes: Column) -> Column:
        """A lifetime of 0 that the router itself did not send."""
        address, withdrawn = key(flows.sender, flows.vlan), offer_has(flows, OfferTrait.WITHDRAWN)
        in_use = self.addresses.add(flows, by=address, where=routes).seen
        holds = self.holders.add(flows, by=(address, flows.sender_mac), where=routes).seen
        by_other = withdrawn & in_use & ~holds & ~routes
        # With the router's MAC forged too, the router keeps contradicting it.
        routed_before = self.latest.add(flows, by=address, value=routes).value > 0
        flips = self.flips.add(flows, by=address, amount=withdrawn & (routes | routed_before)).level
        # A router without a lifetime must state no preference (RFC 4191), and has something else to say.
        empty = (flows.record("offered_prefix") == 0) & ~flows.record("offered_resolver").any(axis=1)
        empty &= offer_has(flows, OfferTrait.HIGH_PREFERENCE) & ~offer_has(flows, OfferTrait.ROUTES) & ~routes
        farewells = self.farewells.add(flows, by=address, amount=empty * flows.record("offers")).level
        return by_other | (withdrawn & (flips > _FAREWELLS)) | (empty & (farewells > _FAREWELLS + 0.5))

    @exception
    def stub_routers(self, flows: Flows) -> Column:
        """Thread border routers, such as Apple TVs, offer a prefix but no way to the internet."""
        return flows.record("router_lifetime") == 0

    @exception
    def transit_routers(self, flows: Flows) -> Column:
        """Routers that only have a link-local address here offer no prefix, and so contradict no other."""
        return (flows.record("offered_prefix") == 0) & ~flows.record("offered_resolver").any(axis=1)

    @lookalike("a second router of yours")
    def second_router(self, case: Case) -> bool:
        """Both were there from the start, and the later one does not ask to be preferred."""
        return not case.share("sure")

    def describe(self, case: Case, who: Who) -> Description:
        advice = "find the sender's switch port, and turn on RA Guard"
        technique = Technique(id="T1557", name="Adversary-in-the-Middle")
        if case.share("flood") > 0.5:
            event = (
                f"{who.sender} sent {count(case.packets, 'router advertisement')} in {duration(case.seconds)}"
            )
            technique = Technique(id="T1499", name="Endpoint Denial of Service")
        elif case.share("withdraws") or case.share("forged"):
            event = f"Advertisements in the name of {who.sender} withdrew or contradicted that IPv6 router"
        elif case.share("evasive"):
            event = f"{who.sender} hid router advertisements behind fragments or extension headers"
            advice = "find its switch port and disconnect it, as that is done to get past RA Guard"
        elif case.senders.named:
            event = f"{who.sender} advertised itself as a new IPv6 router"
            advice = who.contain("disconnect it")
            advice += " unless it is yours, as it can read and change devices' traffic"
        else:
            event = f"{who.sender} advertised themselves as IPv6 routers with different prefixes or resolvers"
            advice = "disconnect any that is not yours"
        severity = Severity.HIGH
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"one may be {other}, so check whose they are"
        return Description(f"{event}: {advice}.", severity, {"advertisements": case.packets}, technique)
