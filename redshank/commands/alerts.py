"""`redshank alerts`: reading the alerts topic."""

import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer

from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import Format, ListFormat, connect
from redshank.output.columns import printable
from redshank.output.incident_table import print_incident_table
from redshank_core.incident import Severity, Status
from redshank_core.kafka.alerts import read_incident, without_repeats
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.records import Record, UnreadableError
from redshank_core.kafka.topics import Topic

app = new_app()


@app.callback()
def alerts() -> None:
    """Read incidents from Kafka."""


@app.command()
def tail(
    brokers: Brokers = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with all that Kafka has.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for more, or exit at the topic's end.")] = True,
    form: Format = ListFormat.TABLE,
    segment: Annotated[str | None, typer.Option(metavar="NAME", help="Only this segment's.")] = None,
    min_severity: Annotated[Severity, typer.Option(case_sensitive=False)] = Severity.LOW,
    config: Config = None,
) -> None:
    """Print incidents as they come: in JSON every revision, in the table their opening and closing."""
    # Every line is flushed, and no offset is kept.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    cluster = connect(config, brokers)
    with closing(Reader(cluster.connection, Topic.ALERTS)) as reader:
        for record in without_repeats(_records(cluster, reader, from_start=from_start, follow=follow)):
            try:
                incident = read_incident(record)
            except UnreadableError as error:
                print(printable(f"warning: skipped offset {record.offset}: {error}"), file=sys.stderr)
                continue
            if segment not in (None, incident.segment) or incident.severity.rank < min_severity.rank:
                continue
            if form is ListFormat.JSON:
                print(incident.model_dump_json(), flush=True)
            elif incident.status is not Status.UPDATED:
                print(printable(f"[{incident.segment}] {incident.status}"), end="  ")
                print_incident_table([incident], heading=False)


def _records(cluster: Cluster, reader: Reader, *, from_start: bool, follow: bool) -> Iterator[Record]:
    if from_start:
        yield from reader.read_all(cluster)
    else:
        reader.follow(cluster.ends(Topic.ALERTS, range(cluster.partitions(Topic.ALERTS))))
    while follow:
        if record := reader.poll(0.2):
            yield record
