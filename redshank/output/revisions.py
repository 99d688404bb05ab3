"""Printing incidents: all at once, or their revisions as they come."""

from collections.abc import Iterable

from redshank.output.formats import LINE_FORMATS, IncidentFormat
from redshank.output.incident_table import print_incident_table
from redshank_core.incident import Incident, Status
from redshank_core.phrases import printable


def print_incidents(incidents: Iterable[Incident], form: IncidentFormat) -> None:
    if form is IncidentFormat.TABLE:
        print_incident_table(incidents)
        return
    for incident in incidents:
        print(LINE_FORMATS[form](incident), flush=True)


class RevisionPrinter:
    """The table shows an incident as it opens, escalates and closes. Other formats have every revision."""

    def __init__(self, form: IncidentFormat) -> None:
        self._form = form
        # The highest severity that the table has shown of each open incident.
        self._shown: dict[str, int] = {}

    def show(self, incident: Incident) -> None:
        if self._form is not IncidentFormat.TABLE:
            # In one write, so that a kill leaves no half line.
            print(LINE_FORMATS[self._form](incident) + "\n", end="", flush=True)
        elif incident.status is not Status.UPDATED or incident.severity.rank > self._shown.get(
            incident.id, -1
        ):
            self._shown[incident.id] = incident.severity.rank
            if incident.status is Status.CLOSED:
                del self._shown[incident.id]
            print(printable(f"[{incident.segment}] {incident.status}"), end="  ")
            print_incident_table([incident], heading=False)
