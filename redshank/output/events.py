"""What leaves Redshank for other tools: incidents, and word of its own health."""

import ipaddress
import re
from typing import Any, Literal

from pydantic import BaseModel, Field

from redshank_core.incident import Incident, Kind, Severity, Status, Time

TITLES = {
    Kind.SCAN: "Scan",
    Kind.FLOOD: "Flood",
    Kind.BRUTE_FORCE: "Password guessing",
    Kind.ARP_SPOOF: "ARP spoofing",
    Kind.BEACON: "Beacon",
    Kind.EXFILTRATION: "Unusual upload",
    Kind.NEW_BEHAVIOUR: "New behaviour",
    Kind.CLASSIFIER: "Flagged by the classifier",
    Kind.EXPLOIT: "Exploit",
    Kind.SHELL: "Remote shell",
    Kind.DOWNLOAD: "Suspect download",
    Kind.MINING: "Coin mining",
    Kind.TUNNEL: "Tunnel",
    Kind.SPOOFING: "Spoofing",
    Kind.CONTROL: "Control command",
    Kind.POLICY: "Policy breach",
    Kind.INTEL: "Listed address or name",
}


class HealthEvent(BaseModel, frozen=True):
    """Something keeps Redshank from seeing the network, or has ceased to."""

    schema_version: Literal[1] = 1
    kind: Literal["health"] = "health"
    id: str = Field(description="The same for one problem of one subject, each time that it comes.")
    status: Status
    problem: str = Field(description="Such as `silent`, `no_packets`, `one_way` or `kernel_drops`.")
    severity: Severity
    subject: str = Field(description="The sensor, worker or partition.")
    segment: str | None = Field(description="Null where it may touch any.")
    time: Time
    summary: str


Event = Incident | HealthEvent


def title_of(kind: Kind) -> str:
    """A later release's kind goes by its own name."""
    return TITLES.get(kind) or kind.replace("_", " ").capitalize()


def only_ip(address: str | None) -> str | None:
    """A radio's address is not one, and a SIEM refuses the whole event if it finds that in an IP field."""
    # Eight bytes between colons would pass for IPv6.
    if re.fullmatch(r"(\w\w:){7}\w\w", address or ""):
        return None
    try:
        return str(ipaddress.ip_address(address or ""))
    except ValueError:
        return None


def present(fields: dict[str, Any]) -> dict[str, Any]:
    """Other formats leave out what they do not know."""
    return {name: value for name, value in fields.items() if value not in (None, "", {}, [])}
