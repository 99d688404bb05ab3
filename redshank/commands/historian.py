"""`redshank historian`: every flow on Kafka into a history."""

from redshank.commands.options import Brokers, Config, History, new_app
from redshank.commands.service_options import MonitoringPort
from redshank.history.historian import Historian
from redshank.settings import load_settings
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.readiness import run_kafka_service

app = new_app()


@app.command()
def historian(
    history: History = None,
    brokers: Brokers = None,
    monitoring_port: MonitoringPort = None,
    config: Config = None,
) -> None:
    """Store the features topic's flows as Parquet, for `redshank flows --history`."""
    settings = load_settings(
        config, history={"dir": history}, kafka={"brokers": brokers}, monitoring={"port": monitoring_port}
    )
    with run_kafka_service("historian", settings.monitoring, settings.kafka) as service:
        Historian(service, Cluster(Connection(settings.kafka, service)), settings.history).run()
