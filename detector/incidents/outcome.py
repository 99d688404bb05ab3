"""When an attack has succeeded, and how its incident says so."""

from dataclasses import replace

from detector.detection import Description
from detector.flow_layout import HOUR, MINUTE
from detector.incidents.case import Case, Side, address_of
from detector.incidents.sequels import Sequel, Shown
from detector.incidents.stories import devices_of
from redshank_core.addresses import format_address
from redshank_core.flows import SECOND
from redshank_core.incident import Kind, Outcome, Severity

ATTEMPTS, FOOTHOLDS = (Kind.EXPLOIT, Kind.BRUTE_FORCE), (Kind.SHELL, Kind.DOWNLOAD)
# A foothold follows on an attempt within this time: with the attacker as its other party, or with anyone.
_WITH_ATTACKER, _WITH_ANYONE = 6 * HOUR * SECOND, 10 * MINUTE * SECOND


def proof_in_flow(attempt: Case, sequel: Sequel) -> str:
    """What shows that it worked, as a clause. Empty if the sequel is not this attempt's."""
    between = attempt.senders.has(sequel.attacker) and attempt.receivers.has(sequel.victim)
    if not between or sequel.start_ns <= attempt.first_ns:
        return ""
    attacker, victim = _address(attempt.senders, sequel.attacker), _address(attempt.receivers, sequel.victim)
    if sequel.kind is Kind.EXPLOIT:
        return f"{victim} then called {attacker} back"
    if not attempt.services.has(sequel.service):
        return ""
    if sequel.shown is Shown.BY_REDIRECT:
        return f"{victim} then answered a login from {attacker} with a redirect, unlike those before it"
    if sequel.shown is Shown.BY_SIZE:
        return f"{attacker} then had a session with {victim} that was too long for a refusal"
    return f"{victim} then accepted a login from {attacker}"


def proof_in_case(attempt: Case, foothold: Case) -> str:
    """The same for a shell or a download."""
    victim = next((side for side in devices_of(foothold) if attempt.receivers.includes(side)), None)
    if victim is None or not foothold.convincing:
        return ""
    other = foothold.receivers if victim is foothold.senders else foothold.senders
    if other.named and attempt.senders.includes(other):
        # Who gets in with a password has given up on the exploit.
        follows = attempt.kind == Kind.BRUTE_FORCE or foothold.detection != "default_login"
        wait = _WITH_ATTACKER
    else:
        # Mere nearness in time says nothing of guessing, or of the internet's noise: they go on all day.
        aimed = attempt.kind == Kind.EXPLOIT and (attempt.senders.named or attempt.receivers.named)
        follows, wait = aimed and victim is foothold.senders, _WITH_ANYONE
    if not (follows and attempt.first_ns <= foothold.first_ns <= attempt.last_ns + wait):
        return ""
    event = "gave somebody a shell" if foothold.kind == Kind.SHELL else "fetched a program"
    return f"{format_address(*address_of(victim.main))} then {event}"


def as_succeeded(description: Description, case: Case) -> Description:
    """The advice for an attempt gives way to that for a break-in."""
    event = description.summary.rpartition(": ")[0] or description.summary.rstrip(".")
    advice = "isolate that device, and " + (
        "change its passwords" if case.kind == Kind.BRUTE_FORCE else "reflash and update it"
    )
    rank = min(max(description.severity.rank + 1, Severity.HIGH.rank), Severity.CRITICAL.rank)
    return replace(
        description,
        summary=f"{event}. It succeeded, as {case.proof}: {advice}.",
        severity=list(Severity)[rank],
        confidence=None,
        outcome=Outcome.SUCCEEDED,
    )


def _address(side: Side, key: int) -> str:
    return format_address(*address_of(side.busiest[side.busiest["key"] == key][0]))
