"""Which flows belong to an incident, and which only lie near it."""

from contextlib import suppress

import numpy as np

from redshank_core.addresses import parse_address
from redshank_core.flows import SECOND
from redshank_core.incident import Incident, Kind
from redshank_core.vocabulary import PROTO_NAMES

_PROTO_NAMES = np.array(PROTO_NAMES)


def flows_of(incident: Incident, flows: np.ndarray) -> np.ndarray:
    """A mask that errs towards too few, because these flows get the incident's label."""
    samples, evidence = incident.evidence.sample_flows, incident.evidence
    # A spoofer's own traffic is ordinary, flow by flow.
    chosen = _during(incident, flows, 0) & (incident.kind not in (Kind.ARP_SPOOF, Kind.SPOOFING))
    if evidence.proto:
        chosen &= _PROTO_NAMES[flows["proto"]] == evidence.proto
    named = np.full(len(flows), bool(evidence.dest_port and (incident.src_ip or incident.dest_ip)))
    named |= bool(incident.src_ip and incident.dest_ip)
    for side, address in (("src", incident.src_ip), ("dst", incident.dest_ip)):
        if address:
            named &= _is(flows, side, address)
    if evidence.dest_port:
        named &= flows["dport"] == evidence.dest_port
    for sample in samples:
        ends = _is(flows, "src", sample.src_ip) & _is(flows, "dst", sample.dest_ip)
        named |= ends & (flows["sport"] == sample.src_port) & (flows["dport"] == sample.dest_port)
    return chosen & named


def flows_near(incident: Incident, flows: np.ndarray, margin_seconds: float) -> np.ndarray:
    """A mask that errs towards too many: all that its hosts did, or if it names none, all that anyone did."""
    addresses = {incident.src_ip, incident.dest_ip, incident.device.ip if incident.device else None} - {None}
    involved = np.full(len(flows), not addresses)
    for address in addresses:
        involved |= _is(flows, "src", str(address)) | _is(flows, "dst", str(address))
    return involved & _during(incident, flows, margin_seconds)


def flows_between(incident: Incident, flows: np.ndarray) -> np.ndarray:
    """All that its two hosts ever exchanged, if it names both."""
    ends = (incident.src_ip, incident.dest_ip)
    one, other = (_is(flows, "src", str(each)) | _is(flows, "dst", str(each)) for each in ends)
    return one & other


def _during(incident: Incident, flows: np.ndarray, margin_seconds: float) -> np.ndarray:
    # An incident's times are cut to microseconds.
    first = incident.first_seen.timestamp() - margin_seconds - 1e-3
    last = incident.last_seen.timestamp() + margin_seconds + 1e-3
    return (flows["end"] / SECOND >= first) & (flows["start"] / SECOND <= last)


def _is(flows: np.ndarray, side: str, address: str) -> np.ndarray:
    with suppress(ValueError):  # a radio's address
        hi, lo = parse_address(address)
        return (flows[f"{side}_hi"] == hi) & (flows[f"{side}_lo"] == lo)
    return np.zeros(len(flows), bool)
