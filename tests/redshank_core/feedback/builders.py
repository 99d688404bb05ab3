from datetime import UTC, datetime, timedelta

from redshank_core.feedback.actions import Mark
from redshank_core.incident import Evidence, Incident

# A Saturday.
NIGHT = datetime(2026, 1, 3, 2, 30, tzinfo=UTC)


def incident(first_seen=NIGHT, minutes=10, port=23, **changes):
    fields = {
        "id": "a1",
        "status": "closed",
        "revision": 2,
        "kind": "scan",
        "category": None,
        "severity": "high",
        "confidence": 0.9,
        "segment": "hall",
        "src_ip": "10.0.0.5",
        "dest_ip": None,
        "src_verified": True,
        "device": None,
        "first_seen": first_seen,
        "last_seen": first_seen + timedelta(minutes=minutes),
        "flow_count": 100,
        "summary": "A scan.",
        "evidence": Evidence(layers=("windows",), dest_port=port),
        "model_version": "field-0",
    }
    return Incident(**fields | changes)


def mark(of, attack, **fields):
    named = {name: getattr(of, name) for name in ("segment", "kind", "src_ip", "dest_ip", "severity")}
    named["reported_as"] = of.category
    return Mark(incident=of.id, port=of.evidence.dest_port, attack=attack, by="ada", **named | fields)
