"""`redshank retrainer`: new models from a running system's traffic and feedback."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from redshank.commands.model_options import Key, Trust
from redshank.commands.options import Brokers, Config, Model, new_app
from redshank.commands.service_options import MonitoringPort
from redshank.settings import load_settings
from redshank.training.inputs import read_rows
from redshank_core.first_run import announce_compilation
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.readiness import run_kafka_service
from redshank_core.rollout.publisher import Publisher
from redshank_core.service.logs import log
from trainer.service.delivery import with_own_key
from trainer.service.run import Retrainer

app = new_app()


@app.command()
def retrainer(
    brokers: Brokers = None,
    key: Key = None,
    trust: Trust = None,
    model: Model = None,
    base_data: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Labelled data to train on too; repeatable.")
    ] = None,
    once: Annotated[
        bool,
        typer.Option("--once", help="Read the topic, retrain and exit: with 1 if nothing was published."),
    ] = False,
    monitoring_port: MonitoringPort = None,
    config: Config = None,
) -> None:
    """Sample the features topic, retrain, and put each candidate that passes the gate in shadow."""
    settings = load_settings(
        config,
        kafka={"brokers": brokers},
        models={"signing_key": key, "trusted_keys": trust},
        detector={"model": model},
        retrainer={"base_data": base_data},
        monitoring={"port": monitoring_port},
    )
    own = settings.retrainer
    with run_kafka_service("retrainer", settings.monitoring, settings.kafka) as service:
        cluster = Cluster(Connection(settings.kafka, service))
        models = with_own_key(settings.models, settings.sensor.state_folder, make=True)
        publisher = Publisher(cluster, models, settings.detector.model, by="retrainer")
        # Imported late, so that a mistake in the settings is reported without the wait for torch.
        from trainer.service.candidate import train_candidate

        folder = own.folder(settings.sensor.state_folder, settings.kafka.topic_prefix)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        train = functools.partial(train_candidate, settings.trainer, own.epochs)
        worker = Retrainer(service, cluster, publisher, folder, own, train)
        announce_compilation(log.info)
        if not settings.models.signing_key:
            log.info("signing with this machine's own key", detectors_must_trust=f"{models.signing_key}.pub")
        published = worker.run(
            lambda: read_rows(own.base_data, log.info) if own.base_data else None, once=once
        )
        if once and not published:
            raise typer.Exit(1)
