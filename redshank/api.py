"""The public Python API. Both functions read `REDSHANK_*` variables as the commands do."""

import os
import warnings
from collections.abc import Generator, Sequence
from pathlib import Path

from redshank.settings import Settings, load_settings
from redshank_core.errors import InputError
from redshank_core.incident import Incident, Kind, Severity, Status

__all__ = ["Incident", "InputError", "Kind", "Severity", "Status", "alerts", "scan"]

FilePath = str | os.PathLike[str]


def scan(
    *files: FilePath,
    home_net: str | Sequence[str] | None = None,
    segment: str | None = None,
    model: FilePath | None = None,
    config: FilePath | None = None,
) -> list[Incident]:
    """The incidents in captures, flow logs or folders of them, each in its final state, oldest first.

    Raises InputError for a missing or damaged file. What the command warns of goes to `warnings`.
    """
    from redshank.scanning import Scan

    if not files:
        raise InputError("give at least one file to scan")
    settings = _settings(
        config,
        sensor={"home_net": home_net, "segment": segment},
        detector={"model": model and os.fspath(model)},
    )
    run = Scan([os.fspath(file) for file in files], settings)
    for _ in run.batches():
        pass
    for warning in run.replay.problems.warnings:
        warnings.warn(warning, stacklevel=2)
    run.replay.problems.raise_errors()
    return list(run.incidents)


def alerts(
    brokers: str | None = None,
    *,
    from_start: bool = False,
    follow: bool = True,
    config: FilePath | None = None,
) -> Generator[Incident]:
    """Every revision on the alerts topic, from now on or `from_start`. It keeps no place between runs.

    Without `follow` it ends at the topic's end. Raises InputError if Kafka cannot be reached at the start.
    """
    from redshank.tailing import tail_incidents
    from redshank_core.kafka.cluster import Cluster
    from redshank_core.kafka.connection import Connection

    kafka = _settings(config, kafka={"brokers": brokers}).kafka
    return tail_incidents(Cluster(Connection(kafka)), warnings.warn, from_start=from_start, follow=follow)


def _settings(config: FilePath | None, **flags: dict[str, object]) -> Settings:
    config = config or os.environ.get("REDSHANK_CONFIG")
    return load_settings(Path(config) if config else None, **flags)
