"""`redshank status`: each sensor, segment and worker, and what is wrong."""

from typing import Annotated

import typer

from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import Format, ListFormat, connect
from redshank.output.status_tables import print_overview
from redshank_core.errors import InputError
from redshank_core.kafka.overview import read_overview, read_statuses
from redshank_core.kafka.producer import Producer
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic

app = new_app()


@app.command()
def status(
    brokers: Brokers = None,
    form: Format = ListFormat.TABLE,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if anything is wrong now.")] = False,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="First drop a retired sensor, worker or segment; repeatable."),
    ] = None,
    config: Config = None,
) -> None:
    """Show when each sensor and worker was last seen, with its lag, drops and model version."""
    cluster = connect(config, brokers)
    if forget:
        statuses, producer = read_statuses(cluster), Producer(cluster.connection)
        for name in forget:
            keys = [
                each.key for each in statuses if name in (each.key, each.name, getattr(each, "segment", None))
            ]
            if not keys:
                raise InputError(f"status shows nothing named {name}")
            producer.send_all(Outgoing(Topic.STATUS, key, None) for key in keys)
        producer.flush()
    overview = read_overview(cluster)
    if form is ListFormat.JSON:
        print(overview.model_dump_json())
    else:
        print_overview(overview)
    if check and any(problem.current for problem in overview.problems):
        raise typer.Exit(1)
