from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flows
from detector.context.lan import LINK_LOCAL_PREFIX, address_texts, offer_has, station
from detector.detection import Description, Detection, Findings, Who, exception, lookalike
from detector.engine.counter import key
from detector.engine.history import History
from detector.engine.trail import Trail
from detector.flow_layout import DAY, HOUR, MINUTE
from detector.incidents.case import Case, address_of
from redshank_core.addresses import IPV4_PREFIX, format_address
from redshank_core.fact_codes import OfferTrait, Protocol
from redshank_core.incident import Kind, Severity, Technique

_SERVER_PORTS, _MEMORY = (67, 547), 45 * DAY
# Answers that are further apart may be from two networks that the client has moved between.
_RACE_SECONDS = 10
# Until a network has been watched for this long, nothing says which of two servers is the true one.
_SETTLED = 10 * MINUTE
# A server may first ping the address that it offers, and dnsmasq waits three seconds for an answer.
_SLOWEST_ANSWER = 5
_EXTRAS = OfferTrait.PROXY | OfferTrait.ROUTES


class RogueDhcp(Detection):
    """A second DHCP or DHCPv6 server gives devices another router, resolver or proxy.

    Servers that agree, as a failover pair and the relays of one server do, are one server to a client.
    """

    name, kind = "rogue_dhcp", Kind.SPOOFING
    only_protocols = (Protocol.DHCP, Protocol.DHCPV6)
    idle = HOUR

    class Settings(Detection.Settings):
        learning_hours: float = Field(
            24, ge=0, description="After this long, a new server is reported even if it is on another subnet."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.links, self.subnets, self.servers, self.terms = (
            History(_MEMORY, limit=4096, lasting=True) for _ in range(4)
        )
        self.answerers, self.routers, self.resolvers, self.extras, self.misled = (
            History(2 * MINUTE) for _ in range(5)
        )
        self.suspects = History(HOUR)
        self.trail = Trail(_SETTLED, of_senders=True, limit=1024)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        flows = flows.where(flows.record("offers") > 0).unless(self.relayed_onward, self.boot_servers)
        if not (flows := flows.turned(flows.answered & ~np.isin(flows.sender_port, _SERVER_PORTS))):
            return
        link = key(flows.vlan, flows.protocol)
        client = key(link, np.where(flows.ipv4, flows.record("dhcp_mac").view(np.int64), flows.receiver))
        forged = offer_has(flows, OfferTrait.CONFLICTING)
        # Hosts make up their own link-local addresses. Only a tool such as mitm6 leases one.
        absurd = flows.record("offered_prefix") == LINK_LOCAL_PREFIX
        newcomer, watched = self._newcomers(flows, link)
        blamed = (newcomer & (watched > _SETTLED)) | absurd
        blamed |= self.suspects.add(flows, by=(station(flows), link), where=blamed).seen
        races = self._races(flows, client)
        # The true server that answers after a known rogue is no party to it.
        contested = (races | newcomer) & ~self.misled.add(flows, by=client, where=blamed).seen & ~blamed
        found = blamed | contested | forged
        earlier = self.trail.add(flows, by=(link, found & ~contested), found=found, whole=True)
        if some := flows.where(found):
            # The flows of the server that began first may be the longer ones, and be released last.
            lag = (watched * newcomer)[found, None]
            sender = np.stack([some.sender_hi, some.sender_lo], axis=1).view(np.uint64)
            router = some.record("offered_router").astype(np.uint64)
            yield self.found(
                some,
                by=link[found],
                earlier=earlier,
                sure=(races | forged | absurd)[found],
                forged=forged[found],
                late=address_texts(sender * (lag > _SLOWEST_ANSWER)),
                early=address_texts(sender * (lag < -_SLOWEST_ANSWER)),
                version_6=~some.ipv4,
                router=address_texts(np.stack([router * 0, (router | IPV4_PREFIX) * (router > 0)], axis=1)),
                resolver=address_texts(some.record("offered_resolver")),
            )

    def _newcomers(self, flows: Flows, link: Column) -> tuple[Column, Column]:
        """A new server, with terms that no other has offered; and for how long offers were seen."""
        terms = (link, flows.record("offered_router"), *flows.record("offered_resolver").T)
        new = ~self.servers.add(flows, by=(station(flows), link)).seen & ~self.terms.add(flows, by=terms).seen
        network = self.links.add(flows, by=link)
        # A mirror that drops VLAN tags shows the servers of several networks.
        subnet = np.where(flows.ipv4, flows.sender_lo >> 8, flows.sender)
        shares_subnet = self.subnets.add(flows, by=(link, subnet)).seen
        watched = flows.at - network.first
        learnt = network.seen & (watched >= self.settings.learning_hours * HOUR)
        return new & (shares_subnet | learnt), watched

    def _races(self, flows: Flows, client: Column) -> Column:
        """Another server has just told this client otherwise. What either left out is no difference."""
        server = key(flows.sender, flows.sender_mac)
        before = self.answerers.add(flows, by=client, value=server)
        extras = flows.record("offer_traits") & int(_EXTRAS)
        differs = self.extras.add(flows, by=client, value=extras).value != extras
        for history, value in (
            (self.routers, flows.record("offered_router")),
            (self.resolvers, flows.record("offered_resolver")[:, 1].view(np.int64)),
        ):
            other = history.add(flows, by=client, value=value).value
            differs |= (other != value) & (other != 0) & (value != 0)
        together = (flows.at - before.last < _RACE_SECONDS) & (before.first - flows.until < _RACE_SECONDS)
        return differs & together & (before.value != server)

    @exception
    def relayed_onward(self, flows: Flows) -> Column:
        """Between a relay and its servers go the offers of many networks, and no client hears them."""
        return flows.to_port(*_SERVER_PORTS) & (flows.sender_port == flows.port)

    @exception
    def boot_servers(self, flows: Flows) -> Column:
        """A PXE proxy answers beside the true server, but like any bare reply it steers no traffic."""
        steers = (flows.record("offered_router") != 0) | flows.record("offered_resolver").any(axis=1)
        return ~steers & ~offer_has(flows, _EXTRAS | OfferTrait.CONFLICTING)

    @lookalike("a new router")
    def replacement(self, case: Case) -> bool:
        """No client was seen to get two different answers."""
        return not case.share("sure")

    def describe(self, case: Case, who: Who) -> Description:
        protocol = "DHCPv6" if case.share("version_6") else "DHCP"
        if case.senders.count > 1 and not case.senders.named:
            pair = _pair_of(case)
            servers = " and ".join(pair) or who.sender
            event = f"{servers} answered as {protocol} servers with different routers, resolvers or proxies"
            advice = "disconnect the one that is not yours"
            if suspect := _latecomer(case, pair):
                advice += f", probably {suspect}, which began later"
        elif case.share("forged"):
            event = f"Two MACs gave different {protocol} answers in the name of {who.sender}"
            advice = "disconnect the one that is not your server's"
        else:
            terms = [f"the {part} {case.text(part)}" for part in ("router", "resolver") if case.text(part)]
            event = (
                f"{who.sender} set up as a {protocol} server and offered {' and '.join(terms) or 'a proxy'}"
            )
            advice = f"{who.contain('disconnect it')} unless it is yours, as it can divert devices' traffic"
        severity = Severity.HIGH
        if other := self.lookalike_of(case):
            severity, advice = Severity.MEDIUM, f"{advice}; it may be {other}"
        technique = Technique(id="T1557.003", name="DHCP Spoofing")
        return Description(f"{event}: {advice}.", severity, technique=technique)


def _pair_of(case: Case) -> list[str]:
    """The servers' addresses, if there are just two."""
    servers = sorted(map(address_of, case.senders.busiest)) if case.senders.count == 2 else []
    return [format_address(*each) for each in servers]


def _latecomer(case: Case, pair: list[str]) -> str:
    if case.text("early") in pair:
        return pair[1 - pair.index(case.text("early"))]
    return case.text("late")
