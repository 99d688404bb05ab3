"""Each rule in an operator's words: its kind, severity, sentence, measures and ATT&CK technique."""

from collections.abc import Callable
from dataclasses import dataclass

from detector.finding import Finding
from detector.kernels.ports import CONTROL_PORTS
from detector.kernels.rules import Rule
from detector.phrases import RADIOS, about, on_service, volume
from redshank_core.incident import Kind, Layer, Observation, Severity, Technique
from redshank_core.phrases import count, duration

# So many devices that change together have usually been told to by their maker.
_FLEET = 5


@dataclass(frozen=True)
class Wording:
    kind: Kind
    layer: Layer
    severity: Severity
    confidence: float
    summary: str
    observations: tuple[Observation, ...]
    technique: Technique | None


def word(finding: Finding, sender: str, receiver: str, *, ours: bool) -> Wording:
    """`sender` and `receiver` are phrases for the two sides; `ours` says that our device is the sender."""
    return _WORDINGS[finding.rule](finding, sender, receiver, ours)


def _scan(f: Finding, sender: str, receiver: str, ours: bool) -> Wording:
    hosts, peers = f.receivers.count, int(f.row["usual_peers"])
    if f.receivers.address:
        others = f" and probed {count(hosts - 1, 'other host')}" if hosts > 1 else ""
        what = f"{about(f.services, 'port')} on {receiver}{others}"
    else:
        what = f"{about(hosts, 'host')} {on_service(f)}"
    usual = f"; it usually talks to {peers:,}" if peers and not f.receivers.address else ""
    advice = "isolate it unless it is your scanner" if ours else "check what it can reach"
    technique = (
        _technique("T1046", "Network Service Discovery") if ours else _technique("T1595", "Active Scanning")
    )
    if ours and f.proto in ("arp", "icmp"):
        technique = _technique("T1018", "Remote System Discovery")
    measures = (_measure("hosts", hosts, peers or None), _measure("ports", f.services))
    summary = f"{sender} tried {what} in {duration(f.seconds)}{usual}: {advice}."
    return _attack(Kind.SCAN, ours, summary, measures, technique)


def _flood(f: Finding, sender: str, receiver: str, ours: bool) -> Wording:
    span, proto = duration(f.seconds), f"{f.proto.upper()} " if f.proto else ""
    if f.receivers.address and f.receivers.count > 1:
        receiver += f" and {count(f.receivers.count - 1, 'other host')}"
    advice = "isolate the sender" if ours else "filter or rate-limit this upstream"
    technique = _technique("T1498.001", "Direct Network Flood")
    if f.rule == Rule.REFLECTION:
        source = f" from port {f.port}" if f.port else ""
        answers = count(f.packets, proto + "answer") + source
        event = f"{receiver} got {answers} that it never asked for, sent by {sender}, in {span}"
        technique = _technique("T1498.002", "Reflection Amplification")
    elif f.rule == Rule.CONNECTION_FLOOD:
        event = f"{sender} opened {count(f.flows, 'connection')} to {receiver} {on_service(f)} in {span}"
        technique = _technique("T1499.002", "Service Exhaustion Flood")
    else:
        port = f" on port {f.port}" if f.port and f.receivers.count == 1 else ""
        packets = count(max(f.packets, f.flows), proto + "packet")
        event = f"{sender} flooded {receiver}{port} with {packets} in {span}"
        if not f.senders.address and not ours:
            advice += ", as the sources may be forged"
    rate = max(f.packets, f.flows) / max(f.seconds, 0.001)
    measures = (_measure("packets_per_second", rate), _measure("sources", f.senders.count))
    return _attack(Kind.FLOOD, ours, f"{event}: {advice}.", measures, technique)


def _guessing(f: Finding, sender: str, receiver: str, ours: bool) -> Wording:
    advice = "isolate the sender" if ours else "change default passwords"
    summary = (
        f"{sender} made {count(f.flows, 'short or refused login session')} to {receiver} {on_service(f)} in "
        f"{duration(f.seconds)}: check whether one succeeded, and {advice}."
    )
    technique = _technique("T1110.001", "Password Guessing")
    return _attack(Kind.BRUTE_FORCE, ours, summary, (_measure("sessions", f.flows),), technique)


def _arp_spoof(f: Finding, sender: str, receiver: str, ours: bool) -> Wording:
    summary = (
        f"{sender} kept claiming to be {receiver} by ARP for {duration(f.seconds)}: find its switch port "
        "and disconnect it, as it can read and change that traffic."
    )
    measures = (_measure("addresses_claimed", f.receivers.count, 1),)
    return _attack(Kind.ARP_SPOOF, ours, summary, measures, _technique("T1557.002", "ARP Cache Poisoning"))


def _new_service(f: Finding, sender: str, receiver: str, _: bool) -> Wording:
    event = f"{sender} began to contact {receiver} {on_service(f)}, a service not used before"
    measures = (_measure("flows", f.flows, 0), _measure("devices", f.senders.count))
    return _change(f, Kind.NEW_BEHAVIOUR, Severity.MEDIUM, event, "check what changed", measures, None)


def _new_neighbour(f: Finding, sender: str, receiver: str, _: bool) -> Wording:
    event = f"{sender} contacted {receiver} {on_service(f)} for the first time"
    technique = _technique("T0886" if f.port in CONTROL_PORTS else "T1021", "Remote Services")
    measures = (_measure("flows", f.flows, 0), _measure("neighbours", f.receivers.count))
    advice = "check that someone meant it to"
    named = None if f.proto in RADIOS else technique
    return _change(f, Kind.NEW_BEHAVIOUR, Severity.MEDIUM, event, advice, measures, named)


def _channel(f: Finding, sender: str, receiver: str, _: bool) -> Wording:
    period, span = float(f.row["observed"]), duration(f.seconds)
    on = on_service(f)
    severity, advice = Severity.MEDIUM, "find out who owns that address"
    technique = _technique("T1071", "Application Layer Protocol")
    if f.rule == Rule.BEACON:
        event = f"{sender} called {receiver}, a new peer, {on} about every {duration(period)} for {span}"
    elif f.rule == Rule.HELD_CHANNEL:
        event = f"{sender} held a quiet connection to {receiver}, a new peer, {on} for {span}"
    elif f.rule == Rule.COMMAND_CHANNEL:
        event = f"{sender} kept an IRC or telnet channel to {receiver} {on} for {span}, as bots do"
        severity, advice = Severity.HIGH, "isolate it and block that address"
    else:
        event = f"{sender} kept calling {receiver} {on}, which no common cloud service uses, for {span}"
        technique = _technique("T1571", "Non-Standard Port")
    measures = (_measure("flows", f.flows), *([_measure("period_seconds", period)] if period else []))
    return _change(f, Kind.BEACON, severity, event, advice, measures, technique)


def _upload(f: Finding, sender: str, receiver: str, _: bool) -> Wording:
    sent, usual = max(float(f.row["bytes"]), float(f.row["observed"])), float(f.row["usual"])
    event = (
        f"{sender} sent {volume(sent)} to {receiver} in {duration(f.seconds)}; "
        f"the earlier three-hour peak was {volume(usual)}"
    )
    technique = _technique("T1048", "Exfiltration Over Alternative Protocol")
    measures = (_measure("bytes_sent", sent, usual),)
    return _change(f, Kind.EXFILTRATION, Severity.MEDIUM, event, "check what left", measures, technique)


def _classifier(f: Finding, sender: str, receiver: str, _: bool) -> Wording:
    summary = (
        f"The classifier took {count(f.flows, 'flow')} from {sender} to {receiver} {on_service(f)} in "
        f"{duration(f.seconds)} for an attack, which is rare here: look at the sample flows."
    )
    measures = (_measure("flagged_share", 1, float(f.row["usual"])), _measure("flows", f.flows))
    return Wording(Kind.CLASSIFIER, Layer.CLASSIFIER, Severity.MEDIUM, 0.0, summary, measures, None)


def _attack(
    kind: Kind, ours: bool, summary: str, measures: tuple[Observation, ...], technique: Technique
) -> Wording:
    severity = Severity.CRITICAL if ours else Severity.HIGH
    return Wording(kind, Layer.WINDOWS, severity, 0.9, summary, measures, technique)


def _change(
    f: Finding,
    kind: Kind,
    severity: Severity,
    event: str,
    advice: str,
    measures: tuple[Observation, ...],
    technique: Technique | None,
) -> Wording:
    if f.senders.count >= _FLEET and severity != Severity.HIGH:
        advice = "check for a firmware roll-out or a scheduled job"
    if f.row["off_hours"] and f.senders.count == 1:
        event += ", at an hour when it is otherwise silent"
    elif f.row["routine"]:
        severity = Severity.LOW
    confidence = {Severity.LOW: 0.4, Severity.MEDIUM: 0.6}.get(severity, 0.8)
    return Wording(kind, Layer.BASELINES, severity, confidence, f"{event}: {advice}.", measures, technique)


def _measure(name: str, observed: float, usual: float | None = None) -> Observation:
    return Observation(name=name, observed=round(observed, 3), usual=usual and round(usual, 3))


def _technique(code: str, name: str) -> Technique:
    return Technique(id=code, name=name)


_WORDINGS: dict[Rule, Callable[[Finding, str, str, bool], Wording]] = {
    Rule.SCAN: _scan,
    Rule.PACKET_FLOOD: _flood,
    Rule.REFLECTION: _flood,
    Rule.CONNECTION_FLOOD: _flood,
    Rule.GUESSING: _guessing,
    Rule.ARP_SPOOF: _arp_spoof,
    Rule.NEW_SERVICE: _new_service,
    Rule.NEW_NEIGHBOUR: _new_neighbour,
    Rule.BEACON: _channel,
    Rule.HELD_CHANNEL: _channel,
    Rule.COMMAND_CHANNEL: _channel,
    Rule.ODD_CHANNEL: _channel,
    Rule.UPLOAD: _upload,
    Rule.CLASSIFIER: _classifier,
}
