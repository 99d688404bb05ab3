"""An incident as lists filter and sort it. No I/O."""

from typing import Any

from redshank.console.devices import device_key
from redshank_core.feedback.suppression import Suppressor, is_as_marked
from redshank_core.incident import Device, Incident, Status

PAGE_SIZE = 25
TIMELINE_BARS = 72
# The seconds that one bar may stand for.
TIMELINE_STEPS = (
    1,
    5,
    15,
    60,
    300,
    900,
    1800,
    3600,
    10_800,
    21_600,
    *(86_400 * n for n in (1, 7, 30, 365, 10**5)),
)


def review_of(incident: Incident, feedback: Suppressor) -> str:
    """By the feedback in force now, which may not be what the detector had."""
    if (mark := feedback.marks.get(incident.id)) and (mark.attack or is_as_marked(incident, mark)):
        return "confirmed" if mark.attack else "dismissed"
    hidden = feedback.apply(incident.model_copy(update={"suppressed_by": None})).suppressed_by
    return "suppressed" if hidden else "new"


def search_words(incident: Incident) -> list[str]:
    """What the console and a report find it by."""
    device = incident.device or Device()
    words = (
        incident.summary,
        incident.id,
        incident.src_ip,
        incident.dest_ip,
        incident.dest_name,
        incident.outcome,
        incident.category,
    )
    others = sorted({*incident.sources, *incident.targets} - {incident.src_ip, incident.dest_ip})
    return list(filter(None, (*words, *others, device.name, device.mac, device.owner)))


def row_of(incident: Incident, feedback: Suppressor) -> dict[str, Any]:
    return {
        "id": incident.id,
        "began": incident.first_seen.timestamp(),
        "rank": incident.severity.rank,
        "kind": incident.kind,
        "segment": incident.segment,
        "ongoing": incident.status is not Status.CLOSED,
        "review": review_of(incident, feedback),
        "device": device_key(incident.segment, incident.device),
        "source": incident.src_ip,
        "words": " ".join(search_words(incident)).lower(),
    }
