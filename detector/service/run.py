"""The detector's process."""

from detector.service.stage import DetectorStage
from detector.settings import DetectorSettings
from detector.stage import Detector
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.settings import KafkaSettings, WorkerSettings
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.worker.context import Context
from redshank_core.kafka.worker.group import consume
from redshank_core.kafka.worker.worker import Worker
from redshank_core.model.bundle import load_bundle
from redshank_core.service.running import Service


def run_detector(
    service: Service, kafka: KafkaSettings, working: WorkerSettings, settings: DetectorSettings
) -> None:
    connection = Connection(kafka, service)
    bundle = load_bundle(settings.model)

    def new_stage(partition: int) -> DetectorStage:
        return DetectorStage(Detector(bundle, settings), partition)

    # A bad inventory is reported now, not at the first assignment.
    new_stage(0)
    context = Context(service, connection, working, Topic.FEATURES, Topic.ALERTS)
    service.announce(name=service.name, model_version=bundle.version)
    consume(Worker(context, new_stage))
