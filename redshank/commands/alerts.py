"""`redshank alerts`: reading incidents from Kafka, passing them on, and giving feedback."""

import signal
import sys
from typing import Annotated

import typer

from redshank.commands import feedback
from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import StateDir, open_topics
from redshank.forward.command import forward
from redshank.output.formats import LINE_FORMATS, IncidentFormat
from redshank.output.incident_table import print_incident_table
from redshank.output.terminal import warn
from redshank_core.incident import Severity, Status
from redshank_core.kafka.topics import Topic
from redshank_core.phrases import printable

app = new_app()


@app.callback()
def alerts() -> None:
    """Read incidents from Kafka, pass them on, and give feedback."""


@app.command()
def tail(
    brokers: Brokers = None,
    state_dir: StateDir = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with all that Kafka has.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for more, or exit at the topic's end.")] = True,
    form: Annotated[
        IncidentFormat, typer.Option("--format", case_sensitive=False, help="All but table: a line each.")
    ] = IncidentFormat.TABLE,
    segment: Annotated[str | None, typer.Option(metavar="NAME", help="Only this segment's.")] = None,
    min_severity: Annotated[Severity, typer.Option(case_sensitive=False)] = Severity.LOW,
    suppressed: Annotated[
        bool, typer.Option("--suppressed", help="Those that feedback hides instead.")
    ] = False,
    config: Config = None,
) -> None:
    """Print incidents: in the table as they open, escalate and close, otherwise every revision."""
    from redshank.tailing import tail_incidents

    # Every line is flushed, and no offset is kept.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    topics = open_topics(config, brokers, state_dir)
    topic = Topic.SUPPRESSED if suppressed else Topic.ALERTS
    # The highest severity that the table has shown of each open incident.
    shown: dict[str, int] = {}
    for incident in tail_incidents(topics, warn, from_start=from_start, follow=follow, topic=topic):
        if segment not in (None, incident.segment) or incident.severity.rank < min_severity.rank:
            continue
        if form is not IncidentFormat.TABLE:
            print(LINE_FORMATS[form](incident), flush=True)
        elif incident.status is not Status.UPDATED or incident.severity.rank > shown.get(incident.id, -1):
            shown[incident.id] = incident.severity.rank
            if incident.status is Status.CLOSED:
                del shown[incident.id]
            print(printable(f"[{incident.segment}] {incident.status}"), end="  ")
            print_incident_table([incident], heading=False)


app.command()(forward)
app.add_typer(feedback.app)
