"""The services go on from what a release stored. Its plain files are in tests/stored/test_files.py."""

import json
import secrets
from contextlib import closing

import pytest
from confluent_kafka import Consumer, TopicPartition

from redshank.synthetic.example import START
from redshank_core.kafka.alerts import alert_message
from redshank_core.kafka.batches import decode_features, decode_flows
from redshank_core.kafka.topics import Topic
from tests.redshank.builders import incident
from tests.sensors.builders import zeek_row, zeek_tsv
from tests.stored.record import FOLLOW, FORWARD, ask_console, digests, flows_of, run
from tests.stored.samples import RELEASES, Sample, has_all_of
from tests.system.system import System


@pytest.fixture(params=RELEASES)
def sample(request, tmp_path):
    return Sample(request.param, tmp_path / "sample")


@pytest.fixture
def system(broker, tmp_path, sample, monkeypatch):
    """With the sample's own topic prefix, as its signed orders and its file names hold for no other."""
    with monkeypatch.context() as patch:
        patch.setattr(secrets, "token_hex", lambda _: sample.facts["prefix"].removeprefix("t"))
        system = System(broker.address, tmp_path)
    with closing(system):
        system.create_topics()
        yield system
    for process in system.processes:
        print(f"--- {process.log.name}\n{process.log.read_text()[-6000:]}")


def test_every_service_goes_on_where_it_stopped(system, sample):
    # One test, as one broker can hold that prefix's topics only once.
    _the_console_has_what_kafka_has_not(system, sample)
    system.send(*(message for topic in Topic for message in sample.messages(topic)))
    _the_commands_read_the_topics(system, sample)
    _the_forwarder_sends_only_what_is_new(system, sample)
    _the_workers_finish_their_segments(system, sample)
    _the_sensor_delivers_its_spool_and_then_the_rest_of_its_log(system, sample)


def _the_console_has_what_kafka_has_not(system, sample):
    stored = sample.facts["console"]
    own = {"CONSOLE__STATE_DIR": sample.folder / "console", "CONSOLE__PORT": 0}
    console = system.start("console", env=system.environment(own | {"CONSOLE__RETENTION_DAYS": 36_500}))
    system.until(lambda: console.events("started"))
    pulse = ask_console(console, stored["token"], "pulse")
    assert (pulse["name"], pulse["role"]) == ("ada", "operator")
    for view in ("incidents", "actions"):
        found = ask_console(console, stored["token"], f"{view}?show=all")
        assert has_all_of(found["items"], stored[view]["items"])
    assert console.stop() == 0


def _the_commands_read_the_topics(system, sample):
    def lines(text):
        return [json.loads(line) for line in text.splitlines()]

    actions = [json.loads(each.value) for each in sample.messages(Topic.FEEDBACK)]
    assert has_all_of(lines(run(system, "alerts", "log", "--format", "json")), actions)
    (found,), (stored,) = (
        lines(run(system, "rejects", "list", "--format", "json")),
        lines(sample.facts["rejects"]),
    )
    assert has_all_of(found, stored | {"time": found["time"]})


def _the_forwarder_sends_only_what_is_new(system, sample):
    """It is told to leave history out, so without its bookmark it would send nothing."""
    stored, file = sample.facts["forwarder"], system.folder / "siem.json"
    place = TopicPartition(
        system.cluster.connection.name(Topic.ALERTS), 0, stored["offset"], stored["metadata"]
    )
    group = {"bootstrap.servers": system.settings["KAFKA__BROKERS"], "group.id": stored["group"]}
    with closing(Consumer(group)) as kafka:
        kafka.commit(offsets=[place], asynchronous=False)
    system.send(alert_message(incident("news"), "news"))
    forwarder = system.start(
        "alerts", "forward", env=system.environment(FORWARD | {"FORWARD__TO__SIEM__URL": file})
    )
    system.until(lambda: file.exists() and "news" in file.read_text())
    assert forwarder.stop() == 0
    assert [json.loads(line)["id"] for line in file.read_text().splitlines()] == ["news"]


def _the_workers_finish_their_segments(system, sample):
    system.settings["MODELS__TRUSTED_KEYS"] = sample.folder / "operator.pub"
    flows = sample.facts["flows"]
    (was_open,) = system.incidents("home").values()
    assert was_open["status"] != "closed"
    assert 0 < system.until(lambda: system.scored("home")) < flows["home"]["count"]
    workers = system.start_workers()
    for segment, stored in flows.items():
        system.wait_for_end(segment, stored["count"])
        # Yard's flows were waiting in the extractor's snapshot, and are read from nowhere else.
        found = flows_of([each.value for each in system.records(Topic.FEATURES)], decode_features, segment)
        assert digests(found, stored["fields"]) == stored["fields"]
    system.until(lambda: system.incidents("home")[was_open["id"]]["status"] == "closed")
    assert system.incidents("home")[was_open["id"]]["first_seen"] == was_open["first_seen"]
    assert [worker.events("partition restored")[0]["segments"] for worker in workers] == [len(flows)] * 2
    assert system.segment("home").model_version == sample.facts["model"]
    assert len(system.records(Topic.REJECTS)) == 1
    assert [worker.stop() for worker in workers] == [0, 0]


def _the_sensor_delivers_its_spool_and_then_the_rest_of_its_log(system, sample):
    def delivered():
        values = [each.value for each in system.records(Topic.FLOWS) if each.key == b"cellar"]
        return flows_of(values, decode_flows, "cellar") if values else ()

    stored = sample.facts["spool"]
    with (sample.folder / "conn.log").open("a") as log:
        log.write(zeek_tsv([zeek_row(START + 300, **{"id.orig_p": 999})]).splitlines(keepends=True)[-1])
    state = {"SENSOR__STATE_DIR": sample.folder / "sensor"}
    sensor = system.start(*FOLLOW, env=system.environment(state), cwd=sample.folder)
    system.until(lambda: len(delivered()) > stored["count"], pause=0.5)
    assert sensor.stop() == 0
    flows = delivered()
    assert digests(flows[: stored["count"]], stored["fields"]) == stored["fields"]
    assert flows["sport"][stored["count"] :].tolist() == [999]
