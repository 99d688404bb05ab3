from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flow, Flows
from detector.detection import Description, Detection, Findings, Grouping, Who, exception, lookalike
from detector.engine.counter import key
from detector.engine.fading import FadingCount
from detector.engine.history import History, Past
from detector.engine.trail import Trail
from detector.flow_layout import DAY, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.addresses import IPV4_PREFIX
from redshank_core.incident import Kind, Severity, Technique
from redshank_core.phrases import duration
from redshank_core.vocabulary import Proto

# A poisoned cache must be refreshed this often.
_REFRESH_SECONDS = 15
# A takeover's first announcements are over by then.
_ANNOUNCING_SECONDS = 20
_SPELL = 10 * MINUTE
_VRRP, _MDNS_PORT, _HSRP_PORT = 112, 5353, 1985


class ArpSpoof(Detection):
    """A MAC claims another host's address, by ARP or IPv6 neighbour discovery, to draw its traffic.
    IPv6 has no ARP, so there the incident's kind is `spoofing`.

    An address may change hands, as in a failover or a new lease. It may not be fought over, nor pushed into
    one host's cache.
    """

    name, kind = "arp_spoof", Kind.ARP_SPOOF
    by_mac = True

    class Settings(Detection.Settings):
        replies: int = Field(3, ge=1, description="So many replies that one host did not ask for.")
        requests: int = Field(6, ge=2, description="So many requests to one host in another's name.")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.questions, self.recipients = History(2 * MINUTE), History(_SPELL)
        self.hellos, self.proxies = History(_SPELL), History(DAY)
        self.requests, self.replies, self.announcements, self.spells = (History(_SPELL) for _ in range(4))
        self.addresses, self.spoofing = History(2 * MINUTE), History(_SPELL)
        self.habits = History(self.idle)
        self.collisions = FadingCount(2 * MINUTE)
        self.trail = Trail(_SPELL)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        # Routers that back each other up, and a host that hands its address to a sleep proxy.
        standby = (
            (flows.proto == _VRRP) | (flows.port == _HSRP_PORT) | ((flows.port == _MDNS_PORT) & flows.talk)
        )
        if not (
            flows := flows.having(standby=standby).where(
                flows.has_shape(Shape.ARP) | standby | flows.rerouted
            )
        ):
            return
        if not (flows := self._unusual(flows)):
            return
        claims = self._claims(flows)
        # What shows a takeover must come from the owner, as an attacker can send anything itself.
        hello, registration = claims.standby & ~claims.talk, claims.standby & claims.talk
        hellos = self.hellos.add(
            claims, by=np.where(hello, claims.sender, claims.receiver_device), where=hello
        )
        registered = self.proxies.add(
            claims,
            by=(np.where(registration, claims.told, claims.receiver), claims.sender),
            where=registration,
        ).seen
        told = self.recipients.add(
            claims, by=(claims.told, claims.sender), value=claims.receiver_lo, where=claims.pushes > 0
        )
        if diverted := claims.having(claimed=told.value).where(claims.rerouted & told.seen):
            yield self._diversions(diverted)

        own = (claims.announces > 0) & ~claims.rival
        habit = self.habits.add(claims, by=(claims.receiver, claims.vlan), where=own)
        regular = (habit.count >= 3) & (habit.last - habit.first > _ANNOUNCING_SECONDS)
        last_sign = np.maximum(hellos.last * hellos.seen, habit.last * regular)
        pair = key(claims.receiver, claims.sender, claims.vlan)
        claims = claims.having(pair=pair, registered=registered, last_sign=last_sign)
        if not (claims := claims.where((claims.rival & (claims.packets > 0)) | (claims.pushes > 0))):
            return
        announced = self.announcements.add(
            claims, by=claims.pair, amount=claims.announces, where=claims.announces > 0
        )
        uninvited = ~self.takeovers(claims.having(claiming_since=announced.first))
        insists = self._insists(claims, announced) & uninvited
        sure = self._replies_unasked(claims) | self._asks_stealthily(claims, announced)
        sure |= self._collides(claims) & uninvited
        # A long record of the owner's is released late, but shows that it spoke all along.
        sure |= (
            insists
            & (claims.owner_heard > announced.first + _ANNOUNCING_SECONDS)
            & (claims.owner_heard < claims.until)
        )
        # A router does not hand its address to a neighbour without a sign.
        sure |= insists & claims.owner_routes & claims.has_other_address
        found = sure | insists
        found |= self.spoofing.add(claims, by=claims.pair, where=found).seen
        earlier = self.trail.add(claims, by=claims.pair, found=found)
        yield self.found(claims.where(found), by=claims.sender[found], earlier=earlier, sure=sure[found])

    def _unusual(self, flows: Flows) -> Flows:
        """All but the questions and answers of owners."""
        arp = flows.has_shape(Shape.ARP)
        # The second of two answers to one question is a flow of its own.
        asked = self.questions.add(flows, by=(flows.sender, flows.receiver), where=arp & (flows.packets > 0))
        macs, owners = flows.claims("mac"), flows.claims("owner")
        plain = (
            (macs == owners).all(axis=1) & (macs[:, 0] != macs[:, 1]) & (flows.back_packets <= flows.packets)
        )
        flows = flows.having(second_answer=asked.seen & (np.abs(flows.at - asked.last) < 1))
        return flows.where(~(arp & plain & (flows.sender != flows.receiver)))

    def _claims(self, flows: Flows) -> Flows:
        """A row for each side's claim: its sender is the MAC, and its receiver the address.

        `told` is the other side. Any other flow has one row, whose sender is the standby or the next hop.
        """
        rows = np.arange(len(flows)).repeat(1 + flows.has_shape(Shape.ARP))
        asking, flows = np.diff(rows, prepend=-1) == 0, flows.take(rows)
        arp, macs = flows.has_shape(Shape.ARP), flows.claims("mac")

        def claim(field: str) -> Column:
            return flows.claims(field)[np.arange(len(flows)), asking.astype(int)]

        other = np.where(flows.standby & ~flows.talk, flows.sender_mac, flows.receiver_mac)
        mac = np.where(arp, claim("mac"), other)
        to_all = (flows.sender == flows.receiver) | (flows.sender_hi >> 56 == -1)
        packets = np.where(asking, flows.packets, flows.back_packets) * (mac != 0) * arp
        # Where one MAC speaks for both ends, neither asked.
        pushes = np.where(macs[:, 0] == macs[:, 1], packets, np.maximum(packets - flows.packets, 0))
        claims = flows.having(
            told=np.where(asking & arp, flows.receiver, flows.sender),
            asking=asking,
            announces=packets * to_all,
            rival=arp & (claim("owner") != mac),
            **{
                name: claim(name)
                for name in ("has_other_address", "owner_heard", "owner_routes", "owner_left")
            },
        )
        claims = claims.having(pushes=pushes * ~to_all * ~self.second_interface(claims))
        address = {
            f"receiver{part}": np.where(
                asking, getattr(flows, f"sender{part}"), getattr(flows, f"receiver{part}")
            )
            for part in ("", "_hi", "_lo")
        }
        spoofer = {
            "sender": mac,
            "sender_device": mac,
            "sender_home": True,
            "proven": False,
            "enrolled": False,
        }
        owner = claim("owner") * claims.rival
        return claims.changed(
            **address, **spoofer, receiver_home=True, receiver_device=owner, packets=packets
        )

    def _replies_unasked(self, claims: Flows) -> Column:
        """Replies to one host that did not ask."""
        pushing = claims.pushes > 0
        pushed = self.replies.add(claims, by=(claims.pair, claims.told), amount=claims.pushes, where=pushing)
        pushes = (pushed.total + claims.pushes) * pushing
        often = pushes >= np.maximum(
            self.settings.replies + 1, (claims.until - pushed.first) / _REFRESH_SECONDS
        )
        # We may never have seen the true owner. A man in the middle pushes two addresses.
        others = self.addresses.add(claims, by=claims.sender, value=claims.receiver, where=often)
        several = (others.first_value != claims.receiver) | (others.value != claims.receiver)
        impostor = claims.has_other_address & (claims.rival | ~claims.owner_routes)
        # In IPv6 a new owner tells all nodes, and never one (RFC 4861).
        telling = impostor | (claims.owner_heard > pushed.first) | ~claims.ipv4
        return (often & (claims.rival | impostor | several)) | (
            claims.rival & telling & (pushes >= self.settings.replies)
        )

    def _asks_stealthily(self, claims: Flows, announced: Past) -> Column:
        """Requests poison a cache too. A standby that takes an address over says so to everyone."""
        asking = claims.asking & (claims.announces == 0)
        asked = self.requests.add(claims, by=(claims.pair, claims.told), amount=claims.packets, where=asking)
        seconds = claims.until - asked.first
        often = asked.total + claims.packets >= np.maximum(
            self.settings.requests, 1 + seconds / _REFRESH_SECONDS
        )
        impostor = claims.rival & claims.has_other_address & ~claims.owner_left
        return asking & often & impostor & ~announced.seen & (seconds > _ANNOUNCING_SECONDS)

    def _collides(self, claims: Flows) -> Column:
        """Twice the owner has spoken between two claims of its rival, as it does not when they take turns."""
        before = self.spells.add(claims, by=claims.pair)
        began = np.where(
            claims.at - before.last < 2 * _REFRESH_SECONDS, np.minimum(before.last, claims.at), claims.at
        )
        between = claims.rival & (claims.owner_heard > began + 1) & (claims.owner_heard < claims.until)
        between &= (claims.announces > 0) | (claims.pushes > 0) | claims.asking
        return self.collisions.add(claims, by=claims.pair, amount=between, threshold=1.5).over

    def _insists(self, claims: Flows, announced: Past) -> Column:
        """Announcements that go on, more often than a cache needs."""
        seconds = claims.until - announced.first
        apart = np.where(
            claims.has_other_address | claims.owner_routes, _REFRESH_SECONDS, _REFRESH_SECONDS / 3
        )
        often = announced.total + claims.announces >= np.maximum(seconds, MINUTE) / apart
        return claims.rival & (claims.announces > 0) & often & (seconds > _ANNOUNCING_SECONDS)

    def _diversions(self, flows: Flows) -> Findings:
        """One reply is enough if the host that got it then sends its outside traffic to that MAC."""
        flows = flows.where(flows.claimed >> 32 == IPV4_PREFIX >> 32)
        address = {
            "receiver": key(flows.claimed * 0, flows.claimed),
            "receiver_hi": 0,
            "receiver_lo": flows.claimed,
        }
        claims = flows.changed(**address, service=(Proto.ARP + 1) << 16, packets=1)
        return self.found(claims, by=claims.sender, sure=claims.rerouted)

    @exception
    def second_interface(self, claims: Flows) -> Column:
        """A host with two interfaces on one network answers from both. A router has no reason to."""
        return claims.second_answer & (claims.back_packets <= claims.packets + 1) & ~claims.owner_routes

    @exception
    def takeovers(self, claims: Flows) -> Column:
        """An address may pass to its heir, to a sleep proxy that its owner has asked, or to a standby.

        A standby takes over just when the owner's VRRP or HSRP hellos, or its regular announcements, stop.
        """
        stopped = claims.claiming_since - claims.last_sign
        return claims.owner_left | claims.registered | ((stopped > -5) & (stopped < 2 * MINUTE))

    @lookalike("a failover")
    def failover(self, case: Case) -> bool:
        """It only announced the address to everyone, and the owner has been silent since."""
        return not case.share("sure")

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, kind=Kind.SPOOFING if flow.proto == Proto.ICMP6 else None)

    def describe(self, case: Case, who: Who) -> Description:
        means = "neighbour discovery" if case.proto == "ipv6-icmp" else "ARP"
        event = f"{who.sender} kept claiming to be {who.receiver} by {means} for {duration(case.seconds)}"
        severity, advice = (
            Severity.CRITICAL,
            "find its switch port and disconnect it, as it can read and change that traffic",
        )
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so check whose that MAC is"
        technique = Technique(id="T1557.002", name="ARP Cache Poisoning")
        return Description(
            f"{event}: {advice}.", severity, {"addresses_claimed": (case.receivers.count, 1)}, technique
        )
