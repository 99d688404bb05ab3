import json
import shutil

from benchmarks.deployment import free_port
from redshank_core.kafka.alerts import alert_message
from redshank_core.kafka.batches import SensorCounters
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.status import SensorStatus, status_message
from redshank_core.kafka.topics import Topic
from tests.redshank.builders import incident
from tests.redshank.forward.receivers import KEY, Webhook


def alert(name, revision=1, **fields):
    status = "open" if revision == 1 else "updated"
    return alert_message(incident(name, revision=revision, status=status, **fields), f"{name}/{revision}")


def events(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def names(found):
    return [f"{each['id']}{each['revision']}" for each in found]


def test_a_dead_destination_holds_up_no_other_and_loses_nothing_across_a_crash(system, tmp_path):
    system.create_topics()
    file, key = tmp_path / "alerts.json", tmp_path / "key"
    key.write_bytes(KEY)
    with Webhook(status=503) as hook:
        command = ("alerts", "forward", "--to", file, "--to", hook.url, "--secret-file", key)
        quiet = system.environment(
            {"FORWARD__HEALTH_AFTER_SECONDS": 9999, "FORWARD__MAX_BACKOFF_SECONDS": 0.5}
        )
        first = system.start(*command, env=quiet)
        system.send(
            alert("a"), alert("a"), Outgoing(Topic.ALERTS, "x", b"rubbish"), alert("a", 2), alert("b")
        )
        system.until(lambda: len(events(file)) == 2 and len(hook.times) >= 2)
        assert first.metric("redshank_forward_failing") == 1
        groups = [f"{system.prefix}.forwarder.{name}" for name in first.events("started")[0]["destinations"]]
        system.until(
            lambda: [system.cluster.committed(each, Topic.ALERTS) for each in groups] == [{0: 5}, {0: 0}]
        )
        first.kill()

        hook.status = 200
        second = system.start(*command, env=quiet)
        system.send(alert("a", 3), alert("b", 2, severity="critical"))
        system.until(lambda: len(events(file)) >= 3 and len(hook.accepted) >= 3)
        assert second.stop() == 0
    assert names(events(file)) == names(json.loads(body) for _, body in hook.accepted) == ["a1", "b1", "b2"]
    assert "private-path" not in first.log.read_text()


def test_a_blind_sensor_and_a_dead_service_are_told_and_history_can_be_left_out(system, tmp_path):
    system.create_topics()
    counters = SensorCounters(idle_seconds=900, one_way_share=0.95, kernel_drops=12)
    blind = {"segment": "hall", "partition": 0, "live": True, "ended": False, "counters": counters}
    blind |= {"flows_in": 0, "late_flows": 0, "clock_skew_seconds": 90, "lost_messages": 0, "gaps": ()}
    system.send(alert("old"), status_message(SensorStatus(name="pi", last_seen=0, **blind)))
    file = tmp_path / "eve.json"
    destination = {
        "FORWARD__TO__SIEM__URL": file,
        "FORWARD__TO__SIEM__FORMAT": "eve",
        "FORWARD__TO__SIEM__HISTORY": 0,
    }
    forwarder = system.start(
        "alerts", "forward", env=system.environment(destination | {"FORWARD__HEALTH_AFTER_SECONDS": 0})
    )
    system.until(lambda: forwarder.events("forwarding"))
    system.send(alert("new"))

    def told():
        facts = (each["alert"]["metadata"] for each in events(file))
        return {each.get("problem", each["id"])[0] for each in facts}

    system.until(
        lambda: (
            told() >= {"new", "silent", "no_packets", "one_way", "kernel_drops", "clock_skew", "no_worker"}
        )
    )
    assert "old" not in told()


def test_it_tells_when_kafka_is_away(system, tmp_path):
    away = {"KAFKA__BROKERS": f"127.0.0.1:{free_port()}", "KAFKA__TIMEOUT_SECONDS": 1}
    environment = system.environment(away | {"FORWARD__HEALTH_AFTER_SECONDS": 0})
    forwarder = system.start("alerts", "forward", "--to", tmp_path / "alerts.json", env=environment)
    (event,) = system.until(lambda: events(tmp_path / "alerts.json"))
    assert (event["kind"], event["problem"], event["severity"]) == ("health", "no_kafka", "high")
    assert forwarder.stop() == 0


def test_a_destination_without_history_misses_nothing_whatever_kafka_forgets(system, tmp_path):
    system.create_topics()
    system.settings["FORWARD__HEALTH_AFTER_SECONDS"] = 9999
    file = tmp_path / "alerts.json"

    def forward_until(name, *sent):
        forwarder = system.start("alerts", "forward", "--to", file, "--no-history")
        (started,) = system.until(lambda: forwarder.events("forwarding"))
        system.send(*sent)
        system.until(lambda: name in names(events(file)))
        assert forwarder.stop() == 0
        return f"{system.prefix}.forwarder.{started['destination']}"

    system.send(alert("old"))
    group = forward_until("a1", alert("a"))
    # As Kafka does after a week. The forwarder has moved to another machine too.
    system.cluster.admin.delete_consumer_groups([group])[group].result()
    shutil.rmtree(system.settings["FORWARD__STATE_DIR"])
    system.send(alert("a", 2), alert("b"))
    forward_until("b1")

    system.remake(*Topic)
    system.send(*map(alert, "cdefg"))
    forward_until("g1")
    assert names(events(file)) == [f"{name}1" for name in "abcdefg"]
