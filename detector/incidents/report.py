"""Turns a revision of a case into an incident."""

import functools
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from detector.context.directory import Address, Directory
from detector.detection import Description, Detection, Restraints, Who
from detector.engine.tally import EXACT_COUNT
from detector.incidents.case import Case, Side, address_of
from detector.incidents.evidence import wireshark_filter
from detector.incidents.ledger import Revision
from detector.incidents.oddities import oddities
from detector.incidents.response import response_to
from detector.incidents.severity import weigh
from redshank_core.addresses import format_address
from redshank_core.incident import (
    MAX_PARTIES,
    Device,
    Evidence,
    FeatureWeight,
    Incident,
    Kind,
    Layer,
    Outcome,
    Severity,
    packet_time,
)
from redshank_core.model.scoring import Scorer
from redshank_core.phrases import count
from redshank_core.vocabulary import CATEGORIES

# The classifier names an incident if it flagged at least this share of the flows.
_NAMING_SHARE = 0.25
_CONFIDENCE = {Severity.LOW: 0.4, Severity.MEDIUM: 0.6, Severity.HIGH: 0.9, Severity.CRITICAL: 0.9}


@dataclass(frozen=True)
class _Parties:
    who: Who
    src_ip: str | None
    dest_ip: str | None
    device: Device | None
    sources: list[str]
    more_sources: int


class Reporter:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        # Most revisions show the same flow as the one before.
        self._explain = functools.lru_cache(maxsize=1024)(self._explain_flow)

    def report(
        self,
        segment: str,
        directory: Directory,
        revision: Revision,
        detection: type[Detection],
        describe: Callable[[Case, Who], Description],
        restraints: Restraints,
    ) -> Incident:
        case = revision.case
        parties = (_parties_by_mac if detection.by_mac else _parties)(case, directory, restraints)
        description = describe(case, parties.who)
        if not case.id:
            seed = json.dumps([segment, case.kind, parties.src_ip, parties.dest_ip, case.port, case.first_ns])
            # Two detections of one kind may find the same flows.
            seed += "" if detection.__module__.startswith("detector.") else case.detection
            while _id(seed) in (other.id for other in revision.others):
                seed += case.detection
            case.id = _id(seed)
        case.convincing = (
            description.severity is not Severity.LOW and description.outcome is not Outcome.ATTEMPTED
        )
        summary = re.sub("^(some|many) ", lambda found: found[0].capitalize(), description.summary)
        if case.overflow:
            summary = f"Too many incidents are open, so this one holds all others of its kind. {summary}"
        category, certainty = _verdict(case)
        features = self._explain(tuple(case.features)) if category and case.features else ()
        if case.kind == Kind.CLASSIFIER:
            summary = _with_reasons(summary, features)
        layers = {detection.layer, *([Layer.CLASSIFIER] if category else [])}
        confidence = (
            _CONFIDENCE[description.severity] if description.confidence is None else description.confidence
        )
        targets, ports = _listed(case.receivers), case.ports if description.names_port else []
        return Incident(
            id=case.id,
            status=revision.status,
            revision=case.revision,
            kind=Kind(case.kind),
            category=category,
            severity=weigh(description.severity, _criticalities(case, directory, parties.device)),
            # The classifier alone is never quite believed.
            confidence=round(1 - (1 - confidence) * (1 - 0.7 * certainty), 2),
            segment=segment,
            src_ip=parties.src_ip,
            dest_ip=parties.dest_ip,
            dest_name=case.text("name") or case.server[0] or None,
            sources=tuple(parties.sources),
            more_sources=parties.more_sources,
            targets=tuple(targets),
            more_targets=case.receivers.count - len(targets),
            src_verified=bool(parties.src_ip and parties.who.verified),
            device=parties.device,
            first_seen=packet_time(case.first_ns),
            last_seen=packet_time(case.last_ns),
            flow_count=case.flows,
            summary=summary,
            outcome=description.outcome,
            related=tuple(case.related),
            response=response_to(case, description, restraints),
            evidence=Evidence(
                layers=tuple(layer for layer in Layer if layer in layers),
                detection=case.detection,
                rule=case.rule,
                proto=case.proto,
                dest_port=case.port if description.names_port else None,
                ports=tuple(ports[:MAX_PARTIES]),
                more_ports=case.services.count - MAX_PARTIES if len(ports) > MAX_PARTIES else 0,
                observations=description.observations,
                features=features,
                sample_flows=case.samples,
                wireshark_filter=wireshark_filter(case, by_mac=detection.by_mac),
                technique=description.technique,
            ),
            model_version=self._scorer.bundle.version,
        )

    def _explain_flow(self, features: tuple[float | None, ...]) -> tuple[FeatureWeight, ...]:
        return oddities(self._scorer, np.array(features, float))


def _with_reasons(summary: str, features: tuple[FeatureWeight, ...]) -> str:
    """The two weightiest, between what happened and what to do."""
    event, colon, advice = summary.rpartition(": ")
    reasons = " and ".join(list(dict.fromkeys(each.meaning for each in features))[:2])
    return f"{event}, because of {reasons}: {advice}" if colon and reasons else summary


def _id(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()[:24]


def _verdict(case: Case) -> tuple[str | None, float]:
    """The commonest attack class among the flows, and their mean attack probability."""
    votes = case.totals["categories"][0]
    if votes[1:].sum() < max(_NAMING_SHARE * votes.sum(), 1):
        return None, 0.0
    return CATEGORIES[1 + int(votes[1:].argmax())], case.total("millionths") / 1e6 / int(votes.sum())


def _parties(case: Case, directory: Directory, restraints: Restraints) -> _Parties:
    senders, receivers = case.senders, case.receivers
    attacker, victim = (_device(side, directory, case.vlan) for side in (senders, receivers))
    sender = _phrase(senders, attacker, "devices" if case.is_change else "addresses", case.total("crowd"))
    # Forged sources that all came from the MAC of one device of ours.
    forging = not senders.named and case.rule == "packet_flood" and not receivers.home
    if forging and case.share("routed") == 0 and (own := directory.address_of(case.total("carrier"))):
        attacker = directory.device(case.total("carrier"), own, case.vlan)
        sender = f"{_name(attacker)}, which used {sender},"
    receiver = _phrase(receivers, victim, "hosts")
    # Whoever calls a device of ours can give it any name.
    name, server = case.server
    if server and not server.home:
        sender, receiver = (
            (f"{name} ({sender})", receiver) if server is senders else (sender, f"{name} ({receiver})")
        )
    # A device that forges a crowd's addresses is known by its MAC.
    verified = senders.proven if senders.named else bool(attacker or senders.busiest["proven"].all())
    who = Who(sender, receiver, bool(attacker or (senders.home and senders.proven)), verified, restraints)
    sources = _listed(senders)
    ends = _ip(senders.address), _ip(receivers.address)
    return _Parties(who, *ends, attacker or victim, sources, senders.count - len(sources))


def _parties_by_mac(case: Case, directory: Directory, restraints: Restraints) -> _Parties:
    """Of the addresses that it claims, the busiest stands for all. None of them is its own."""
    mac, claimed = int(case.senders.main["mac"]), [address_of(each) for each in case.receivers.busiest]
    own = directory.address_of(mac)
    attacker = directory.device(mac, None if own in claimed else own, case.vlan)
    first, others = format_address(*claimed[0]), case.receivers.count - 1
    receiver = f"{first} and {count(others, 'other host')}" if others else first
    who = Who(_name(attacker), receiver, True, case.senders.proven, restraints)
    return _Parties(who, attacker.ip, first, attacker, [attacker.ip] if attacker.ip else [], 0)


def _criticalities(case: Case, directory: Directory, main: Device | None) -> list[str | None]:
    inventory = directory.inventory
    if not inventory.by_mac and not inventory.by_address:
        return []
    ours = (each for side in (case.senders, case.receivers) for each in side.busiest[side.busiest["home"]])
    listed = [inventory.find(int(each["mac"]) % 2**64, address_of(each)).criticality for each in ours]
    return [*listed, main.criticality] if main else listed


def _listed(side: Side) -> list[str]:
    busiest = side.busiest[:MAX_PARTIES]
    return [format_address(*address_of(each)) for each in busiest[busiest["flows"] > 0]]


def _device(side: Side, directory: Directory, vlan: int) -> Device | None:
    return directory.device(int(side.main["mac"]), side.address, vlan) if side.named and side.home else None


def _ip(address: Address | None) -> str | None:
    return format_address(*address) if address else None


def _phrase(side: Side, device: Device | None, noun: str, more_unseen: bool = False) -> str:
    """`more_unseen`: the senders from before the case opened were not counted."""
    if side.address:
        return _name(device) if device else format_address(*side.address)
    if more_unseen and side.count <= EXACT_COUNT:
        return f"{side.count:,} or more addresses" if side.count > 1 else "many addresses"
    return f"{'some ' * (side.count > EXACT_COUNT)}{side.count:,} {noun}"


def _name(device: Device) -> str:
    return f"{device.ip or device.mac} ({device.name})" if device.name else str(device.ip or device.mac)
