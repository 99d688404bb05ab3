"""`redshank alerts`: reading incidents from Kafka, passing them on, and giving feedback."""

import signal
import sys
from typing import Annotated

import typer

from redshank.commands import blocklist, feedback
from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import StateDir, open_topics
from redshank.forward.command import forward
from redshank.output.formats import IncidentFormat
from redshank.output.revisions import RevisionPrinter
from redshank.output.terminal import warn
from redshank_core.incident import Severity
from redshank_core.kafka.topics import Topic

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
    printer = RevisionPrinter(form)
    for incident in tail_incidents(topics, warn, from_start=from_start, follow=follow, topic=topic):
        if segment in (None, incident.segment) and incident.severity.rank >= min_severity.rank:
            printer.show(incident)


app.command()(forward)
app.add_typer(feedback.app)
app.add_typer(blocklist.app)
