from collections.abc import Iterator

import numpy as np
from pydantic import Field

from detector.context.domains import Questions, from_askers
from detector.context.flows import Column, Flow, Flows
from detector.context.lan import address_texts, blamed_on
from detector.detection import Description, Detection, Findings, Grouping, Who, exception, lookalike
from detector.engine.counter import key
from detector.engine.distinct import DistinctCount
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.flow_layout import DAY, HOUR, MINUTE, Shape
from detector.incidents.case import Case
from redshank_core.addresses import PRIVATE_NETWORKS, Networks, format_mac
from redshank_core.fact_codes import Protocol, Result
from redshank_core.incident import Kind, Severity, Technique

_PRIVATE = Networks(PRIVATE_NETWORKS)
_GUESSING_SECONDS = 10


class ForgedDns(Detection):
    """DNS answers race the true ones, guess at a query's id, or point public names at a local host."""

    name, kind = "forged_dns", Kind.SPOOFING
    idle = HOUR

    class Settings(Detection.Settings):
        guesses: int = Field(30, ge=2, description="So many responses that fit no query, within ten seconds.")
        domains: int = Field(
            4, ge=2, description="So many public domains pointed at one local host within ten minutes."
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.races, self.guesses = FadingCount(10 * MINUTE), FadingCount(_GUESSING_SECONDS)
        self.domains = DistinctCount(10 * MINUTE)
        self.askers, self.repliers, self.resolvers, self.carriers = (History(DAY) for _ in range(4))

    def observe(self, flows: Flows) -> Iterator[Findings]:
        responses = flows.read_as(Protocol.DNS) & flows.udp & (flows.record("responses") > 0)
        if not (flows := flows.where(responses | flows.has_shape(Shape.ARP))):
            return
        flows = from_askers(flows)
        hi, lo = flows.record("answers")[:, 0].T
        domain = np.zeros(len(flows), np.int64)
        if (inward := _PRIVATE.contains(hi, lo)).any():
            domain[inward] = _public_domain(flows.where(inward))
        flows = flows.having(answer_hi=hi.view(np.int64), answer_lo=lo.view(np.int64), inward=domain != 0)
        raced, guessed, impostor = self._raced(flows), self._guessed(flows), self._from_impostor(flows)
        weight = flows.inward * flows.weights(self.own_pages)
        gathered = self.domains.add(flows, by=(hi, lo, flows.vlan), item=domain, weight=weight).level
        found = raced | guessed | impostor | ((weight > 0) & (gathered >= self.settings.domains))
        if some := flows.where(found):
            notes = {"raced": raced, "guessed": guessed, "impostor": impostor}
            # The resolver's address is forged, so a handshake proves nothing of it.
            some = some.turned(np.ones(len(some), bool)).changed(proven=False, enrolled=False)
            yield self.found(
                blamed_on(some, some.inward, some.answer_hi, some.answer_lo),
                by=np.where(some.inward, some.answer_lo, some.receiver),
                asked=some.record("names"),
                resolver=address_texts(np.column_stack([some.sender_hi, some.sender_lo]).view(np.uint64)),
                mac=_mac_texts(some.sender_mac),
                host=address_texts(some.record("answers")[:, 0] * some.inward[:, None]),
                **{name: notes[name][found] for name in notes},
            )

    def _raced(self, flows: Flows) -> Column:
        """One query had two answers that differ. A forger claims authority, or points at itself."""
        raced = flows.record("conflicting_responses")
        if not raced.any():
            return raced > 0
        first, second = (_PRIVATE.contains(*flows.record("answers")[:, place].T) for place in range(2))
        telling = flows.inward | (second & ~first) | _results(flows, Result.AUTHORITATIVE)
        amount = raced * np.where(telling, 1.0, flows.weights(self.repeated_queries))
        return self.races.add(flows, by=flows.sender, amount=amount, threshold=1).over

    def _guessed(self, flows: Flows) -> Column:
        """Kaminsky's attack tries id after id, at a port whose query we may not have seen."""
        unasked = flows.record("unasked_responses")
        blind = (flows.packets == 0) & _results(flows, Result.AUTHORITATIVE) & (flows.answer_lo != 0)
        # A record holds only a few different names, so this many responses repeat them.
        blind &= flows.back_packets >= self.settings.guesses
        amount = np.where(blind, flows.back_packets, unasked)
        if not amount.any():
            return amount > 0
        amount = amount * _GUESSING_SECONDS / np.maximum(flows.duration, _GUESSING_SECONDS)
        by = (flows.sender, flows.receiver)
        return self.guesses.add(flows, by=by, amount=amount, threshold=self.settings.guesses).over

    def _from_impostor(self, flows: Flows) -> Column:
        """An answer in the name of a resolver came from the host it points at, or is out of character."""
        arp, mac, address = flows.has_shape(Shape.ARP), flows.receiver_mac, flows.receiver_lo
        asked, replied = arp & (flows.packets > 0), arp & flows.answered
        # ARP shows whose an address is, on both its sides. A lookup only reads that.
        asker = np.where(arp, key(flows.sender_lo, flows.sender_mac), key(flows.answer_lo, mac))
        holds = self.askers.add(flows, by=asker, where=asked).seen
        replier = (np.where(arp, address, flows.answer_lo), mac)
        holds |= self.repliers.add(flows, by=replier, where=replied).seen
        ordinary = ~arp & ~flows.inward
        recursive = _results(flows, Result.RECURSION_AVAILABLE)
        resolver = self.resolvers.add(
            flows, by=(address, flows.vlan), value=recursive, where=ordinary | replied
        )
        carries = self.carriers.add(flows, by=(address, mac), where=ordinary).seen
        unlike = ~recursive | (resolver.seen & ~carries & ~flows.receiver_is_device)
        points_at_itself = flows.inward & holds & unlike & (flows.answer_lo != address) & (mac != 0)
        # A public resolver is no authority for any name, and always offers recursion.
        as_authority = _results(flows, Result.AUTHORITATIVE) & ~recursive & (flows.answer_lo << 32 != 0)
        return points_at_itself | (as_authority & ~flows.receiver_home & (resolver.first_value > 0))

    @exception(counts=0.6)
    def repeated_queries(self, flows: Flows) -> Column:
        """A query that Wi-Fi repeated may be captured once and answered twice, from a changing pool."""
        return ~flows.inward

    @exception
    def own_pages(self, flows: Flows) -> Column:
        """Ad blockers and captive portals point names at the resolver itself, which has a page to show."""
        return _results(flows, Result.OWN_ADDRESS)

    @lookalike("an ad blocker or a cache")
    def sinkhole(self, case: Case) -> bool:
        """The answers had no rivals, and came the way that the resolver's do."""
        return not (case.share("raced") or case.share("guessed") or case.share("impostor"))

    def group(self, flow: Flow) -> Grouping:
        return Grouping(self.hold, self.idle, shared=flow.receiver)

    def describe(self, case: Case, who: Who) -> Description:
        name, technique = (
            case.text("asked") or "a name",
            Technique(id="T1557", name="Adversary-in-the-Middle"),
        )
        origin = f"in the name of {' and '.join(case.texts.get('resolver', ())) or 'a resolver'}"
        advice = "look for a host on the path that forges them, and do not block the resolver"
        if (host := case.text("host")) and not case.share("guessed"):
            event = f"DNS answers {origin} told {who.receiver} that public names such as {name} are at {host}"
            advice = "disconnect that host, as it gets the traffic for them"
        elif case.share("guessed"):
            event = (
                f"{who.receiver} got a run of DNS responses {origin} that fit no query, such as for {name}"
            )
            advice = "flush its cache, and check that it picks its ports at random and validates DNSSEC"
        elif not case.share("raced"):
            event = (
                f"{who.receiver} got a DNS answer for {name} {origin} that is unlike that resolver's others"
            )
        else:
            event = f"{who.receiver} got two different DNS answers to one query for {name}, both {origin}"
        if macs := " or ".join(case.texts.get("mac", ())):
            # A flow keeps the MAC of its first answer alone, and the true one may have won the race.
            which = "the first to arrive, true or false, came " if case.share("raced") else ""
            event += f" ({which}from MAC {macs})"
        severity = Severity.HIGH
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"it may be {other}, so check whose that host is"
        return Description(f"{event}: {advice}.", severity, technique=technique, names_port=False)


def _results(flows: Flows, result: Result) -> Column:
    return flows.record("results") & result.value != 0


def _mac_texts(macs: Column) -> Column:
    distinct, places = np.unique(macs, return_inverse=True)
    return np.array([format_mac(each) if each else "" for each in distinct.tolist()], "S")[places]


def _public_domain(flows: Flows) -> Column:
    """A key for the domain of each flow's first name, or 0 if it is a local one such as "nas.lan"."""
    asked, domain = Questions.of(flows), np.zeros(len(flows), np.int64)
    asked = asked.take((np.diff(asked.row, prepend=-1) > 0) & asked.listed)
    domain[asked.row] = asked.domain
    return domain
