"""What the commands that talk to Kafka share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redshank.settings import load_settings

if TYPE_CHECKING:
    from redshank_core.kafka.cluster import Cluster


class ListFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


Format = Annotated[ListFormat, typer.Option("--format", case_sensitive=False, help="json is for programs.")]
MonitoringPort = Annotated[
    int | None,
    typer.Option(metavar="PORT", help="Serves /metrics and /healthz. Default: the role's first free port."),
]


def connect(config: Path | None, brokers: str | None) -> "Cluster":
    # Imported late: feedback to a file works without Kafka's libraries.
    from redshank_core.kafka.cluster import Cluster
    from redshank_core.kafka.connection import Connection

    return Cluster(Connection(load_settings(config, kafka={"brokers": brokers}).kafka))
