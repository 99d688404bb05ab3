from types import SimpleNamespace

from benchmarks.deployment import free_port
from redshank.fleet_watch import FleetWatch
from redshank_core.kafka.problems import NO_KAFKA, Problem, is_blinding
from redshank_core.kafka.settings import KafkaSettings
from redshank_core.service.stop import Stop


def test_a_stop_ends_the_wait_for_an_absent_kafka():
    service = SimpleNamespace(role="console", stop=Stop(), health=SimpleNamespace(beat=lambda: None))
    service.stop.request()
    watch = FleetWatch(service, KafkaSettings(brokers=f"127.0.0.1:{free_port()}", timeout_seconds=300))
    problem = watch.look({})
    watch.close()
    assert (problem.kind, problem.text.startswith("stopped while waiting")) == (NO_KAFKA, True)


def test_a_silent_retrainer_hides_no_attack():
    silent = [Problem(kind="silent", subject=f"{role} host:1", text="") for role in ("retrainer", "detector")]
    assert list(map(is_blinding, silent)) == [False, True]
