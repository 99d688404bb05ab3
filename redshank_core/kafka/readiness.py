"""A service that is ready only while Kafka answers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redshank_core.errors import InputError
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.settings import KafkaSettings
from redshank_core.kafka.topics import Topic
from redshank_core.service.running import Service, run_service
from redshank_core.service.settings import MonitoringSettings

KAFKA = "Kafka"
_ASK_SECONDS = 2


@contextmanager
def run_kafka_service(role: str, monitoring: MonitoringSettings, kafka: KafkaSettings) -> Iterator[Service]:
    """A thread of its own asks, as a service with nothing to do would never notice that Kafka has gone."""
    with run_service(role, monitoring, [KAFKA]) as service:
        cluster, done = Cluster(Connection(kafka, service)), threading.Event()

        def ask() -> None:
            while not done.is_set():
                # The service's own work reports a wrong setting.
                with suppress(InputError):
                    if cluster.describe_once(Topic.FLOWS, _ASK_SECONDS) is not None:
                        service.health.answered(KAFKA)
                done.wait(_ASK_SECONDS)

        thread = threading.Thread(target=ask, name="readiness", daemon=True)
        thread.start()
        try:
            yield service
        finally:
            done.set()
            thread.join()
