"""The forwarder's process."""

import functools
import time
from contextlib import closing

from redshank.fleet_watch import FleetWatch
from redshank.forward.bookmark import Bookmark
from redshank.forward.health import HealthEvents
from redshank.forward.route import Route
from redshank.forward.settings import ForwardSettings
from redshank.threads import Threads
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.problems import Problem
from redshank_core.kafka.settings import KafkaSettings
from redshank_core.service.running import Service


def run_forwarder(service: Service, kafka: KafkaSettings, settings: ForwardSettings) -> None:
    routes = [Route(name, settings, service) for name in settings.to]
    events, threads = HealthEvents(settings.health_after_seconds), Threads(service.stop)
    with closing(FleetWatch(service, kafka)) as watch:
        service.announce(name=service.name, destinations=list(settings.to))
        try:
            for route in routes:
                threads.start(functools.partial(_carry_incidents, route, Cluster(Connection(kafka, service))))
                threads.start(route.carry_health)
            while not service.stop.requested:
                seen = watch.look({"delivered": sum(route.dispatcher.delivered for route in routes)})
                for event in events.update(
                    [seen] if isinstance(seen, Problem) else seen.problems, time.time()
                ):
                    for route in routes:
                        route.offer(event)
                watch.pause()
        finally:
            threads.finish()


def _carry_incidents(route: Route, cluster: Cluster) -> None:
    route.carry_incidents(cluster, Bookmark(cluster, route.name))
