"""Turns a revision of a finding into an incident."""

import functools
import hashlib
import json
import re

import numpy as np

from detector.devices import Directory
from detector.evidence import sample_flows, weighty_features, wireshark_filter
from detector.finding import CHANGES, Finding, Party
from detector.kernels.layouts import EXACT_COUNT
from detector.kernels.rules import Rule
from detector.ledger import Revision
from detector.wording import word
from redshank_core.addresses import format_address
from redshank_core.incident import Device, Evidence, FeatureWeight, Incident, Layer, packet_time
from redshank_core.model.scoring import Scorer
from redshank_core.phrases import count
from redshank_core.vocabulary import CATEGORIES

# The classifier names an incident if it flagged at least this share of the flows.
_NAMING_SHARE = 0.25


class Reporter:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        # Most revisions show the same flow as the one before.
        self._explain = functools.lru_cache(maxsize=1024)(self._explain_flow)

    def report(self, segment: str, directory: Directory, revision: Revision) -> Incident:
        finding, told = revision.finding, revision.told
        samples = finding.row["samples"][: finding.row["sampled"]]
        vlan = int(samples["vlan"][0])
        attacker = _attacker(finding, directory, vlan)
        victim = _device(finding.receivers, directory, vlan)
        src_ip, dest_ip = _ip(finding.senders), _ip(finding.receivers)
        senders = "devices" if finding.rule in CHANGES else "addresses"
        sender = _phrase(finding.senders, attacker, senders, many_unseen=finding.row["many_senders"])
        receiver = _phrase(finding.receivers, victim, "hosts")
        if finding.rule == Rule.ARP_SPOOF and attacker:
            # Of the two addresses that a man in the middle claims, the first stands for both.
            src_ip, sender = attacker.ip, _name(attacker)
            dest_ip = format_address(*(int(finding.row["receivers"][half]) % 2**64 for half in ("hi", "lo")))
            others = finding.receivers.count - 1
            receiver = f"{dest_ip} and {count(others, 'other host')}" if others else dest_ip
        elif attacker and not src_ip:
            sender = f"{_name(attacker)}, which used {sender},"
        ours = attacker is not None or (finding.senders.home and finding.row["verified"])
        wording = word(finding, sender, receiver, ours=bool(ours))
        if not told.id:
            seed = json.dumps([segment, wording.kind, src_ip, dest_ip, finding.port, finding.first_ns])
            told.id = hashlib.sha256(seed.encode()).hexdigest()[:24]
        summary = re.sub("^(some|many) ", lambda found: found[0].capitalize(), wording.summary)
        if finding.row["overflow"]:
            summary = f"Too many incidents are open, so this one holds all others of its kind. {summary}"
        category, certainty = _verdict(finding)
        layers = {wording.layer, *([Layer.CLASSIFIER] if category else [])}
        return Incident(
            id=told.id,
            status=revision.status,
            revision=told.revision,
            kind=wording.kind,
            category=category,
            severity=wording.severity,
            # The classifier alone is never quite believed.
            confidence=round(1 - (1 - wording.confidence) * (1 - 0.7 * certainty), 2),
            segment=segment,
            src_ip=src_ip,
            dest_ip=dest_ip,
            src_verified=bool(src_ip and finding.row["verified"]),
            device=attacker or victim,
            first_seen=packet_time(finding.first_ns),
            last_seen=packet_time(max(finding.last_ns, finding.first_ns)),
            flow_count=finding.flows,
            summary=summary,
            evidence=Evidence(
                layers=tuple(layer for layer in Layer if layer in layers),
                rule=finding.rule.name.lower(),
                proto=finding.proto,
                dest_port=None if finding.rule == Rule.REFLECTION else finding.port,
                observations=wording.observations,
                features=self._explain(finding.row["features"].tobytes()) if category else (),
                sample_flows=sample_flows(samples),
                wireshark_filter=wireshark_filter(finding),
                technique=wording.technique,
            ),
            model_version=self._scorer.bundle.version,
        )

    def _explain_flow(self, features: bytes) -> tuple[FeatureWeight, ...]:
        values = np.frombuffer(features).copy()
        return weighty_features(values, self._scorer.explain(values[np.newaxis])[0])


def _verdict(finding: Finding) -> tuple[str | None, float]:
    """The commonest attack class among the flows, and their mean attack probability."""
    votes = finding.row["categories"]
    if votes[1:].sum() < _NAMING_SHARE * votes.sum():
        return None, 0.0
    return CATEGORIES[1 + int(votes[1:].argmax())], float(finding.row["probability_sum"] / votes.sum())


def _attacker(finding: Finding, directory: Directory, vlan: int) -> Device | None:
    if finding.rule == Rule.ARP_SPOOF:
        return directory.with_mac(finding.senders.mac, vlan)
    if finding.senders.address:
        return _device(finding.senders, directory, vlan)
    # Forged sources that all came from the MAC of one device of ours.
    mac = int(finding.row["sender_mac"])
    forging = finding.rule == Rule.PACKET_FLOOD and not finding.receivers.home and directory.has_device(mac)
    return directory.with_mac(mac, vlan) if forging else None


def _device(party: Party, directory: Directory, vlan: int) -> Device | None:
    return directory.at_address(party.address, party.mac, vlan) if party.address and party.home else None


def _ip(party: Party) -> str | None:
    return format_address(*party.address) if party.address else None


def _phrase(party: Party, device: Device | None, noun: str, *, many_unseen: bool = False) -> str:
    """`many_unseen`: the senders from before the finding opened were not counted."""
    if party.address:
        return _name(device) if device else format_address(*party.address)
    if many_unseen and party.count <= EXACT_COUNT:
        return f"{party.count:,} or more addresses" if party.count > 1 else "many addresses"
    return f"{'some ' * (party.count > EXACT_COUNT)}{party.count:,} {noun}"


def _name(device: Device) -> str:
    return f"{device.ip or device.mac} ({device.name})" if device.name else str(device.ip or device.mac)
