"""What a release stored opens whole. What needs Kafka is in tests/system/test_stored_formats.py."""

import hashlib
import json

import numpy as np
import pytest

from redshank.synthetic.conversations import ping
from redshank.synthetic.example import DEVICES, ROUTER, START, example_packets
from redshank.synthetic.packets import pcap
from redshank_core.flows import concat
from redshank_core.incident import Incident
from redshank_core.kafka.batches import decode_features, decode_flows
from redshank_core.kafka.records import Record
from redshank_core.kafka.status import latest_statuses
from redshank_core.kafka.topics import Topic
from redshank_core.model.bundle import load_bundle
from tests.command import redshank
from tests.stored.record import digests, flows_of
from tests.stored.samples import RELEASES, Sample, has_all_of
from trainer.service.reservoir import Reservoir
from trainer.service.schedule import Schedule


@pytest.fixture(scope="module", params=RELEASES)
def sample(request, tmp_path_factory):
    return Sample(request.param, tmp_path_factory.mktemp("sample"))


def lines(*arguments, **options):
    result = redshank(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_every_field_of_every_flow_message(sample):
    _, *values = (each.value for each in sample.messages(Topic.FLOWS))
    for segment, stored in sample.facts["flows"].items():
        assert digests(flows_of(values, decode_flows, segment), stored["fields"]) == stored["fields"]


def test_every_field_and_feature_of_every_feature_message(sample):
    batches = [decode_features(each.value) for each in sample.messages(Topic.FEATURES)]
    assert {len(batch.flows) >= 128 for batch in batches if len(batch.flows)} == {True, False}
    stored = sample.facts["features"]
    assert digests(concat([batch.flows for batch in batches]), stored) == stored
    values = np.concatenate([batch.values[:, :42] for batch in batches])
    assert hashlib.sha256(values.tobytes()).hexdigest() == sample.facts["values"]


@pytest.mark.parametrize("topic", [Topic.ALERTS, Topic.SUPPRESSED])
def test_incidents(sample, topic):
    stored = [json.loads(each.value) for each in sample.messages(topic)]
    found = [Incident.model_validate(each).model_dump(mode="json") for each in stored]
    assert stored and has_all_of(found, stored)


def test_statuses(sample):
    latest = sorted({each.key: each.value for each in sample.messages(Topic.STATUS)}.items())
    found = latest_statuses(Record(0, 0, 0, key, value) for key, value in latest)
    stored = [json.loads(value) for _, value in latest if value]
    assert has_all_of([each.model_dump(mode="json") for each in found], stored)


def test_a_feedback_file_keeps_its_entries_and_their_effect(sample):
    file = sample.folder / "feedback.jsonl"
    stored = [json.loads(line) for line in file.read_text().splitlines()]
    assert has_all_of(lines("alerts", "log", "--file", file, "--format", "json"), stored)
    (inventory,) = (each["id"] for each in stored if each["note"] == "Inventory")
    scan = ("scan", "-", "--feedback", file, "--show-suppressed", "--format", "json")
    found = lines(*scan, stdin=pcap(example_packets()))
    # The suppression of floods was withdrawn.
    assert {each["kind"]: each["suppressed_by"] for each in found} == {"scan": inventory, "flood": None}


def test_a_bundle_keeps_its_files_and_scores(sample):
    folder = sample.folder / "bundle"
    # Loading it checks both networks against the scores that its release gave.
    assert load_bundle(folder).files == {path.name: path.read_bytes() for path in folder.iterdir()}
    found = lines("scan", "-", "--model", folder, "--format", "json", stdin=pcap(example_packets()))
    assert {each["model_version"] for each in found} == {sample.facts["bundle"]}


def test_baselines_know_every_device(sample, tmp_path):
    report, capture = tmp_path / "report.html", pcap(ping(START + 1200, DEVICES["hub"], ROUTER))
    lines(
        "scan",
        "-",
        "--load-baselines",
        sample.folder / "site.baselines",
        "--report",
        report,
        "--format",
        "json",
        stdin=capture,
    )
    page = report.read_text()
    for name, device in DEVICES.items():
        assert f'"{name}"' in page and f'"{device.ip}"' in page and device.hardware.hex(":") in page


def test_the_retrainers_sample_and_schedule(sample):
    stored, found = sample.facts["sample"], Reservoir(sample.folder / "sample.parquet", 50, 86_400)
    assert digests(found.rows(), stored["fields"]) == stored["fields"]
    assert (found.clocks, found.offsets) == (stored["clocks"], {0: 7})
    file = sample.folder / "schedule.json"
    assert has_all_of(Schedule.load(file, 0).model_dump(), json.loads(file.read_text()))
