"""How the inventory's criticality weighs in a severity."""

from collections.abc import Sequence

from redshank_core.incident import Severity

_RAISING, _LOWERING = {"high", "very high", "critical"}, {"low", "very low"}


def weigh(severity: Severity, criticalities: Sequence[str | None]) -> Severity:
    """Those of all our devices in the incident, on either side. An attack is never made less severe."""
    if _RAISING.intersection(criticalities):
        return list(Severity)[min(severity.rank + 1, Severity.CRITICAL.rank)]
    if severity is Severity.MEDIUM and criticalities and _LOWERING.issuperset(criticalities):
        return Severity.LOW
    return severity
