"""What an earlier release stored still opens whole. `tests/stored/record.py` makes the samples."""

import json
import secrets
import zipfile
from base64 import b64decode
from contextlib import closing

import pytest

from redshank.console.queries import find_incident
from redshank.console.store import Store as ConsoleStore
from redshank.synthetic.conversations import ping
from redshank.synthetic.packets import Host, pcap
from redshank_core.incident import Incident
from redshank_core.kafka.batches import decode_features, decode_flows
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from sensors.service.spool import Spool
from tests.command import redshank
from tests.conftest import ROOT
from tests.system.system import System
from trainer.service.store import Store as SampleStore


@pytest.fixture(params=sorted((ROOT / "tests" / "stored").glob("*.zip")), ids=lambda path: path.stem)
def sample(request, tmp_path):
    zipfile.ZipFile(request.param).extractall(tmp_path / "sample")
    return tmp_path / "sample"


@pytest.fixture
def facts(sample):
    return json.loads((sample / "facts.json").read_text())


@pytest.fixture
def system(broker, tmp_path, facts, monkeypatch):
    """With the sample's own topic prefix, as a signed order holds for no other."""
    with monkeypatch.context() as patch:
        patch.setattr(secrets, "token_hex", lambda _: facts["prefix"].removeprefix("t"))
        system = System(broker.address, tmp_path)
    with closing(system):
        yield system


def messages(facts, topic):
    def data(text):
        return None if text is None else b64decode(text)

    for each in facts["topics"].get(topic, ()):
        headers = {name: data(value) for name, value in each["headers"].items()}
        yield Outgoing(topic, data(each["key"]), data(each["value"]), each["partition"], headers)


def test_workers_go_on_from_stored_topics_snapshots_and_models(system, sample, facts):
    system.create_topics()
    system.settings["MODELS__TRUSTED_KEYS"] = sample / "operator.pub"
    system.send(*(message for topic in Topic for message in messages(facts, topic)))
    (was_open,) = system.incidents("home").values()
    assert 0 < system.until(lambda: system.scored("home")) < facts["flows"]
    workers = system.start_workers()
    system.wait_for_end("home", facts["flows"])
    system.until(lambda: system.incidents("home")[was_open["id"]]["status"] == "closed")
    assert was_open["status"] != "closed"
    assert [worker.events("partition restored")[0]["segments"] for worker in workers] == [1, 1]
    assert system.segment("home").model_version == facts["model"]
    assert len(system.records(Topic.REJECTS)) == 1
    assert "192.0.2.1" in system.run("alerts", "log").stdout
    assert "not an Arrow stream" in system.run("rejects", "list").stdout
    assert (
        sum(len(decode_features(each.value).flows) for each in system.records(Topic.FEATURES))
        == facts["flows"]
    )


def test_a_spool_gives_all_its_flows(sample, facts):
    parcels = Spool(sample / "spool", 2**24).oldest()
    assert sum(len(decode_flows(parcel.value).flows) for parcel in parcels) == facts["flows"]


def test_the_consoles_database_has_its_incident_and_its_action(sample, facts):
    *_, last = (Incident.model_validate_json(each.value) for each in messages(facts, Topic.ALERTS))
    with closing(ConsoleStore(sample / "console.sqlite")) as console, console.reading() as db:
        assert (find_incident(db, last.id), len(console.actions)) == (last, 1)


def test_the_retrainers_sample_has_its_rows(sample):
    assert SampleStore(sample / "sample.parquet", 50, 86_400).rows()["segment"].tolist() == [b"home"] * 50


def test_saved_baselines_still_know_their_devices(sample):
    capture, report = (
        pcap(ping(1_767_270_000, Host("192.168.1.21"), Host("192.168.1.1"))),
        sample / "report.html",
    )
    result = redshank(
        "scan", "-", "--load-baselines", sample / "site.baselines", "--report", report, stdin=capture
    )
    assert result.returncode == 0, result.stderr
    assert "thermostat" in report.read_text()
