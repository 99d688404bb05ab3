"""Which incidents the feedback hides.

Suppression acts on finished revisions. The detector goes on following a hidden incident like any other, so
its traffic is never learnt as normal.
"""

import ipaddress
from collections.abc import Iterable
from datetime import timedelta

from redshank_core.feedback.actions import Action, Mark, Suppression, standing
from redshank_core.feedback.weekly import Weekly
from redshank_core.incident import Incident

# How long the same false alarm stays silent when it comes again.
REPEATS_HIDDEN = timedelta(days=30)
Network = ipaddress.IPv4Network | ipaddress.IPv6Network


class Suppressor:
    def __init__(self, log: Iterable[Action] = ()) -> None:
        actions = standing(log)
        self._rules = [_Rule(action) for action in actions if isinstance(action, Suppression)]
        self.marks = {action.incident: action for action in actions if isinstance(action, Mark)}
        self._false_alarms: dict[tuple[object, ...], list[Mark]] = {}
        for mark in (each for each in self.marks.values() if each.hides_repeats):
            key = (mark.segment, mark.kind, mark.reported_as, mark.src_ip, mark.dest_ip, mark.port)
            self._false_alarms.setdefault(key, []).append(mark)

    def apply(self, incident: Incident) -> Incident:
        """The incident, with `suppressed_by` set if an action hides it."""
        name = self._hidden_by(incident)
        return incident.model_copy(update={"suppressed_by": name}) if name else incident

    def _hidden_by(self, incident: Incident) -> str | None:
        if mark := self.marks.get(incident.id):
            return None if mark.attack else mark.id
        ends = (incident.src_ip, incident.dest_ip, incident.evidence.dest_port)
        for mark in self._false_alarms.get((incident.segment, incident.kind, incident.category, *ends), ()):
            recent = incident.last_seen - mark.time < REPEATS_HIDDEN
            if recent and incident.severity.rank <= mark.severity.rank:
                return mark.id
        return next((rule.action.id for rule in self._rules if rule.covers(incident)), None)


class _Rule:
    def __init__(self, action: Suppression) -> None:
        self.action = action
        self._src = [ipaddress.ip_network(each) for each in action.src]
        self._dest = [ipaddress.ip_network(each) for each in action.dest]
        self._weekly = Weekly(action.weekly) if action.weekly else None

    def covers(self, incident: Incident) -> bool:
        action, weekly = self.action, self._weekly
        return (
            action.segment in (None, incident.segment)
            and (not action.kinds or incident.kind in action.kinds)
            and (not action.ports or incident.evidence.dest_port in action.ports)
            and (not action.until or incident.last_seen < action.until)
            and (not weekly or (incident.first_seen in weekly and incident.last_seen in weekly))
            and _within(incident.src_ip, self._src)
            and _within(incident.dest_ip, self._dest)
        )


def _within(address: str | None, ranges: list[Network]) -> bool:
    """A side with many addresses, or a radio's, is in no range."""
    if not ranges:
        return True
    try:
        return any(ipaddress.ip_address(address or "") in each for each in ranges)
    except ValueError:
        return False
