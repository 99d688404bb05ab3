"""Decides when a finding is told, revised and closed, and which of two findings explains an event."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from detector.finding import Finding
from detector.kernels.rules import HOUR, MINUTE, NEVER, Rule
from detector.kernels.scans import PORTS
from detector.table import Store
from redshank_core.incident import Status

# An incident is revised each time its age doubles, within these bounds.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 10, 6 * HOUR
_FLOODS = (Rule.PACKET_FLOOD, Rule.REFLECTION, Rule.CONNECTION_FLOOD)
_ATTACKS = (Rule.SCAN, *_FLOODS, Rule.GUESSING, Rule.ARP_SPOOF)
# An attack's first flows trip these before its own window is full.
_SYMPTOMS = (Rule.NEW_SERVICE, Rule.NEW_NEIGHBOUR, Rule.UPLOAD, Rule.CLASSIFIER)
# A scanner tries each target once or twice. So many probes, so fast and more often than that, are a flood.
_FLOOD_PROBES, _FLOOD_RATE, _FLOOD_ROUNDS = 10_000, 100, 2.25


@dataclass
class Told:
    """What has been said of a finding. The reporter fills in the id."""

    id: str = ""
    revision: int = 0
    flows: int = 0


@dataclass(frozen=True)
class Revision:
    finding: Finding
    told: Told
    status: Status


class Ledger:
    def __init__(self, findings: Store) -> None:
        self._findings = findings
        self._told: dict[int, Told] = {}

    def review(self, now: int) -> Iterator[Revision]:
        rows = self._findings.rows
        live = self._findings.live(now)
        due = [_reconsider(Finding(rows[n])) for n in live[rows["due"][live] <= now]]
        fresh = [finding for finding in due if finding.number not in self._told]
        attacks = [Finding(rows[n]) for n in live if rows["rule"][n] in _ATTACKS] if fresh else []
        for finding in due:
            row = finding.row
            ends = int(row["seen"] + row["idle"])
            if finding.number not in self._told and not row["accepted"]:
                if any(_explains(attack, finding) for attack in attacks):
                    row["expires"] = 0
                    continue
                self._told[finding.number] = Told()
                yield self._revise(finding, Status.OPEN)
            over = ends <= now
            if told := self._told.get(finding.number):
                if over or row["accepted"]:
                    yield self._revise(finding, Status.CLOSED)
                    del self._told[finding.number]
                elif told.flows != finding.flows:
                    yield self._revise(finding, Status.UPDATED)
            if over:
                row["expires"] = 0
                if finding.rule in _FLOODS:
                    self._drop_symptoms(finding, now)
            row["due"] = min(now + min(max(now - int(row["born"]), _SHORTEST_PAUSE), _LONGEST_PAUSE), ends)

    def next_review(self, now: int) -> tuple[int, int]:
        """When it is, and how many findings are open."""
        due = self._findings.rows["due"][self._findings.live(now)]
        return int(due.min(initial=NEVER)), len(due)

    def number_of(self, incident_id: str) -> int | None:
        return next((number for number, told in self._told.items() if told.id == incident_id), None)

    def snapshot(self) -> list[Any]:
        return [[number, asdict(told)] for number, told in self._told.items()]

    def restore(self, state: list[Any]) -> None:
        self._told = {number: Told(**told) for number, told in state}

    def _drop_symptoms(self, flood: Finding, now: int) -> None:
        """A flood closes sooner than a failed attempt is told, and must explain it while it can."""
        rows = self._findings.rows
        live = self._findings.live(now)
        for n in live[np.isin(rows["rule"][live], _SYMPTOMS) & (rows["due"][live] > now)]:
            if int(rows["key"][n]) not in self._told and _explains(flood, Finding(rows[n])):
                rows["expires"][n] = 0

    def _revise(self, finding: Finding, status: Status) -> Revision:
        told = self._told[finding.number]
        told.revision += 1
        told.flows = finding.flows
        return Revision(finding, told, status)


def _reconsider(finding: Finding) -> Finding:
    """A flood that is spread over many ports or hosts begins just as a scan does."""
    targets = finding.receivers.count * finding.services
    least = max(_FLOOD_PROBES, _FLOOD_RATE * finding.seconds, _FLOOD_ROUNDS * targets)
    if finding.rule != Rule.SCAN or finding.flows < least:
        return finding
    finding.row["rule"] = Rule.PACKET_FLOOD
    return Finding(finding.row)


def _explains(attack: Finding, other: Finding) -> bool:
    """One attack is one incident: is `other` only a side of this one?"""
    if attack.number == other.number or not attack.overlaps(other, MINUTE):
        return False
    attacker, victim = attack.senders.address, attack.receivers.address
    same_attacker = attacker is not None and attacker == other.senders.address
    same_victim = victim is not None and victim == other.receivers.address
    if attack.rule in _FLOODS and other.receivers.address:
        same_victim |= attack.includes(other, "receivers")
    if other.rule in _SYMPTOMS:
        among_bots = attack.rule in _FLOODS and same_victim and attack.includes(other, "senders")
        if (same_attacker or among_bots) and _began_with(attack, other):
            return True
        in_crowd = None in (attacker, other.senders.address) and same_victim and other.rule == Rule.CLASSIFIER
        return in_crowd and (attack.rule == Rule.REFLECTION or attack.port in (None, other.port))
    if other.rule == Rule.REFLECTION and other.proto != "udp":
        # Whoever scans or floods is sent a storm of refusals.
        return attack.rule != Rule.REFLECTION and attacker is not None and attacker == other.receivers.address
    if other.rule != Rule.SCAN or attack.rule not in _FLOODS:
        return False
    if other.proto == "arp":
        # To answer sources that are forged from its own subnet, a victim has to ask for them.
        return attacker is None and attack.senders.home and victim == other.senders.address
    # In a flood on random ports, each source that is used often looks like a port scanner.
    bystander = other.row["verified"] and not (other.proto == "udp" and attack.includes(other, "senders"))
    apart = bystander or other.row["apart"] or other.first_ns > attack.last_ns
    member = same_attacker or (attacker is None and not apart)
    on_random_ports = attack.port is None and attack.services >= PORTS
    return same_victim and member and on_random_ports and attack.proto in (other.proto, None)


def _began_with(attack: Finding, symptom: Finding) -> bool:
    """Could the symptom's flows be the attack's own first ones?"""
    if attack.rule in _FLOODS and attack.includes(symptom, "receivers"):
        return True
    if symptom.rule == Rule.UPLOAD or (symptom.row["talked"] and attack.rule != Rule.GUESSING):
        return False
    return attack.includes(symptom, "services")
