"""The flows that show an attack to have worked: a login after guessing, a call back after an exploit.

Such a flow may be released before the attack's own, as a request is often answered only when its command
has run. So both are remembered for a while, and a sequel is found at whichever comes second.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from detector.context.flows import Column, Flows
from detector.engine.counter import Composite, key
from detector.engine.history import History
from detector.flow_layout import HOUR, MINUTE, Shape
from detector.incidents.intake import Found
from redshank_core.fact_codes import Protocol
from redshank_core.incident import Kind
from redshank_core.vocabulary import Service

_LIMIT = 16_384
_IDENT_PORT, _FTP_DATA_PORT = 113, 20
# A greeting and a prompt, beyond twice what the server sends to a guess.
_SESSION_BYTES = 1000

# So many guesses show how a form answers a wrong password.
_FORM_GUESSES = 3


class Shown(Enum):
    """How a sequel is known."""

    OUTRIGHT = auto()
    # Of an SSH session only the size is known.
    BY_SIZE = auto()
    # A form that shows its page again for a wrong password sends the right one on to another.
    BY_REDIRECT = auto()


class Sequel(NamedTuple):
    """It is known from the flow at `position` on, and began at `start_ns`."""

    position: int
    second: int
    kind: Kind
    attacker: int
    victim: int
    service: int
    start_ns: int
    shown: Shown


class _Pairs(Composite):
    """By attacker and victim: the attack's flows, those that may follow on it, and when both were there."""

    def __init__(self) -> None:
        self.attacks, self.answers = History(HOUR, limit=_LIMIT), History(10 * MINUTE, limit=_LIMIT)
        self.told = History(MINUTE, limit=_LIMIT)

    def first_of(self, flows: Flows, pair: Column, matched: Column) -> list[int]:
        """The rows that begin a run of matches, so that a torrent of them is one sequel."""
        return np.flatnonzero(matched & ~self.told.add(flows, by=pair, where=matched).seen).tolist()


class Sequels(Composite):
    def __init__(self) -> None:
        self.calls, self.logins = _Pairs(), _Pairs()

    def find(self, flows: Flows, found: list[Found]) -> list[Sequel]:
        """In the order of their flows."""
        exploits, guesses = (_attacks(flows, found, kind) for kind in (Kind.EXPLOIT, Kind.BRUTE_FORCE))
        return sorted([*self._calls_back(flows, exploits), *self._logins(flows, guesses)])

    def _calls_back(self, flows: Flows, exploits: Column) -> Iterator[Sequel]:
        calls = flows.tcp & flows.opening & (flows.talk | (flows.has_shape(Shape.SYN) & ~flows.inbound))
        # A server may ask who its client is, and FTP connects back to deliver a file.
        calls &= (flows.port != _IDENT_PORT) & (flows.sender_port != _FTP_DATA_PORT)
        calls = (calls | flows.read_as(Protocol.TFTP)) & ~(flows.mature & flows.usual_target)
        if not (flows := flows.where(chosen := calls | exploits)):
            return
        attack = exploits[chosen]
        attacker, victim = (
            np.where(attack, flows.sender, flows.receiver),
            np.where(attack, flows.receiver, flows.sender),
        )
        pair = key(attacker, victim)
        # The first call counts: a device that was calling there already has not been made to.
        call = self.calls.answers.add(flows, by=pair, value=flows.start_ns, where=~attack)
        exploit = self.calls.attacks.add(flows, by=pair, value=flows.start_ns, where=attack)
        matched = np.where(attack, call.seen, exploit.seen) & (call.first_value > exploit.first_value)
        for row in self.calls.first_of(flows, pair, matched & (attacker != victim)):
            ends = int(attacker[row]), int(victim[row])
            when = int(flows.position[row]), int(flows.second[row])
            yield Sequel(*when, Kind.EXPLOIT, *ends, 0, int(call.first_value[row]), Shown.OUTRIGHT)

    def _logins(self, flows: Flows, guesses: Column) -> Iterator[Sequel]:
        accepted = flows.record("accepted_logins") > 0
        ssh = flows.speaks(Service.SSH) & flows.opening & flows.talk
        if not (flows := flows.where(chosen := accepted | ssh | guesses)):
            return
        accepted, ssh, guess = accepted[chosen], ssh[chosen], guesses[chosen]
        pair = key(flows.sender, flows.receiver, flows.service)
        redirected = guess & (flows.record("status_3xx") > 0)
        tried = self.logins.attacks.add(
            flows, by=pair, value=redirected, amount=flows.back_payload, where=guess
        )
        sent_on = (
            redirected & (flows.record("posts") > 0) & (tried.count >= _FORM_GUESSES) & (tried.bits == 0)
        )
        usual_bytes = tried.total / np.maximum(tried.count, 1)
        longer = ssh & ~guess & (usual_bytes > 0) & (flows.back_payload > 2 * usual_bytes + _SESSION_BYTES)
        # One connection may hold all the guesses, and then the login is later than its start.
        began = np.where(flows.record("refused_logins") > 0, flows.end_ns, flows.start_ns)
        login = self.logins.answers.add(flows, by=pair, value=began, where=accepted)
        matched = longer | sent_on | ((accepted | (guess & login.seen)) & (guess | tried.seen))
        for row in self.logins.first_of(flows, pair, matched):
            ends = int(flows.sender[row]), int(flows.receiver[row]), int(flows.service[row])
            when = int(flows.position[row]), int(flows.second[row])
            shown = Shown.BY_SIZE if ssh[row] else Shown.BY_REDIRECT if sent_on[row] else Shown.OUTRIGHT
            yield Sequel(*when, Kind.BRUTE_FORCE, *ends, int(login.first_value[row]), shown)


def _attacks(flows: Flows, found: list[Found], kind: Kind) -> Column:
    """Not those that a server makes on its client, which calls it as a matter of course."""
    chosen = np.zeros(len(flows), bool)
    for some in (each.findings.flows for each in found if each.detection.kind is kind):
        chosen[some.position[some.sender == flows.sender[some.position]]] = True
    return chosen
