"""`redshank extractor`: the flows topic to the features topic."""

from feature_extractor.service.app import run_extractor
from redshank.commands.options import Brokers, Config, new_app
from redshank.commands.service_options import MonitoringPort
from redshank.settings import load_settings
from redshank_core.first_run import announce_compilation
from redshank_core.kafka.readiness import run_kafka_service
from redshank_core.service.logs import log

app = new_app()


@app.command()
def extractor(brokers: Brokers = None, monitoring_port: MonitoringPort = None, config: Config = None) -> None:
    """Turn flows into features. Run as many as you like: they share the partitions."""
    settings = load_settings(config, kafka={"brokers": brokers}, monitoring={"port": monitoring_port})
    with run_kafka_service("extractor", settings.monitoring, settings.kafka) as service:
        announce_compilation(log.info)
        run_extractor(service, settings.kafka, settings.worker, settings.extractor)
