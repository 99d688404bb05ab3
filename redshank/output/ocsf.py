"""OCSF Detection Findings."""

import re
from datetime import datetime
from typing import Any

from redshank.output.events import Event, HealthEvent, only_ip, present, title_of
from redshank_core.incident import Device, Incident, Layer, Status

VERSION = "1.3.0"
_CLASS = 2004
_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_HOSTNAME = re.compile(rf"({_LABEL}\.)*{_LABEL}")
# The activity's number and name, then the status's.
_STAGES = {
    Status.OPEN: (1, "Create", 1, "New"),
    Status.UPDATED: (2, "Update", 2, "In Progress"),
    Status.CLOSED: (3, "Close", 4, "Resolved"),
}
_ANALYTICS = {
    Layer.WINDOWS: (2, "Behavioral"),
    Layer.BASELINES: (3, "Statistical"),
    Layer.CLASSIFIER: (4, "Learning (ML/DL)"),
}


def ocsf(event: Event) -> dict[str, Any]:
    activity, activity_name, status, status_name = _STAGES[event.status]
    return {
        "category_uid": 2,
        "category_name": "Findings",
        "class_uid": _CLASS,
        "class_name": "Detection Finding",
        "activity_id": activity,
        "activity_name": activity_name,
        "type_uid": _CLASS * 100 + activity,
        "status_id": status,
        "status": status_name,
        "severity_id": 2 + event.severity.rank,
        "severity": event.severity.capitalize(),
        "message": event.summary,
        "metadata": {"version": VERSION, "product": {"name": "Redshank", "vendor_name": "Redshank"}},
        **(_health(event) if isinstance(event, HealthEvent) else _incident(event)),
    }


def _health(event: HealthEvent) -> dict[str, Any]:
    return {
        "time": _milliseconds(event.time),
        "finding_info": {"uid": event.id, "title": "Health", "desc": event.summary, "types": [event.kind]},
        "unmapped": present(event.model_dump(include={"problem", "subject", "segment"})),
    }


def _incident(incident: Incident) -> dict[str, Any]:
    evidence = incident.evidence
    first, last = _milliseconds(incident.first_seen), _milliseconds(incident.last_seen)
    analytic = next((_ANALYTICS[layer] for layer in _ANALYTICS if layer in evidence.layers), (0, "Unknown"))
    finding = {
        "uid": incident.id,
        "title": title_of(incident.kind),
        "desc": incident.summary,
        "types": [incident.kind],
        "first_seen_time": first,
        "last_seen_time": last,
        "analytic": {"name": evidence.rule or incident.kind, "type_id": analytic[0], "type": analytic[1]},
        "related_events": [{"uid": each} for each in incident.related],
        "attacks": evidence.technique
        and [{"technique": {"uid": evidence.technique.id, "name": evidence.technique.name}}],
    }
    proof = {
        "src_endpoint": _endpoint(incident, incident.src_ip, None),
        "dst_endpoint": _endpoint(incident, incident.dest_ip, evidence.dest_port),
        "connection_info": evidence.proto and {"protocol_name": evidence.proto, "direction_id": 0},
        "data": evidence.model_dump(mode="json"),
    }
    unmapped = {"segment", "revision", "category", "src_verified", "flow_count", "device", "model_version"}
    unmapped |= {"sources", "more_sources", "targets", "more_targets", "dest_name", "outcome"}
    return {
        "time": last,
        "start_time": first,
        "end_time": last,
        "confidence_score": round(incident.confidence * 100),
        "finding_info": present(finding),
        "evidences": [present(proof)],
        "unmapped": incident.model_dump(include=unmapped, exclude_none=True),
    }


def _hostname(incident: Incident, address: str) -> str | None:
    """`dest_name` may be a domain that was looked up, the source's name, or what a caller called our device.

    The sentence pairs it with an address only where it is that of an outside server. `unmapped` has any.
    """
    name = incident.dest_name or ""
    is_paired = f" {name} ({address})" in f" {incident.summary}"
    # OCSF's type takes only a well-formed name.
    return name if is_paired and _HOSTNAME.fullmatch(name) else None


def _endpoint(incident: Incident, address: str | None, port: int | None) -> dict[str, Any] | None:
    if address is None:
        return None
    device = incident.device
    ip, ours = only_ip(address), device if device and device.ip == address else Device()
    return present(
        {
            "ip": ip,
            "uid": None if ip else address,
            "port": port,
            "hostname": _hostname(incident, address),
            # OCSF's type holds six bytes, and a radio's may have eight.
            "mac": ours.mac if ours.mac and ours.mac.count(":") == 5 else None,
            "name": ours.name,
            "vlan_uid": ours.vlan and str(ours.vlan),
        }
    )


def _milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1e6) // 1000
