"""Records what a release stores, for later releases to open: python -m tests.stored.record NAME.

Run it when a format gets a new version. Once a release has shipped, never change or remove its sample.
"""

import json
import sys
import tempfile
import zipfile
from base64 import b64encode
from contextlib import closing
from pathlib import Path

from benchmarks.deployment import Broker
from redshank.console.store import Store as ConsoleStore
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from redshank_core.feedback.topic import read_feedback
from redshank_core.incident import Incident
from redshank_core.kafka.batches import decode_features, decode_flows
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from sensors.service.spool import Parcel, Spool
from tests.redshank_core.rollout.builders import twin
from tests.system.operator import Operator
from tests.system.system import TEST_BROKER, Feed, System
from trainer.service.store import Store as SampleStore

SEGMENT = "home"


def run_until_an_incident_is_open(system, capture):
    """The workers stop in mid-stream, and the sensor goes on to the end."""
    system.create_topics()
    operator = Operator(system)
    system.send(Outgoing(Topic.FLOWS, SEGMENT, b"no batch"))
    assert system.run("alerts", "suppress", "--src", "192.0.2.1", "--until", "never").returncode == 0
    version = operator.publish(twin("stored"))
    with operator.publisher() as publisher:
        publisher.order(history=(version,))
    workers = system.start_workers()
    feed = Feed(system, SEGMENT, capture)
    feed.up_to(0.6)
    system.until(lambda: system.revisions(SEGMENT))
    operator.wait_for(**{SEGMENT: version})
    assert [worker.stop() for worker in workers] == [0, 0]
    feed.finish()
    return version


def write_files(system, capture, folder):
    batches = [(decode_flows(record.value), record.value) for record in system.records(Topic.FLOWS)[1:]]
    parcels = [Parcel(at + 1, SEGMENT, len(batch.flows), value) for at, (batch, value) in enumerate(batches)]
    Spool(folder / "spool", 2**24).append(parcels)
    with closing(ConsoleStore(folder / "console.sqlite")) as console:
        console.add_incidents((Incident.model_validate(each), 0) for each in system.revisions(SEGMENT))
        console.add_actions(read_feedback(system.cluster))
    sample = SampleStore(folder / "sample.parquet", 50, 86_400)
    for batch in (decode_features(record.value) for record in system.records(Topic.FEATURES)):
        sample.add(SEGMENT, batch.header.home, batch.flows, batch.values, 0)
    sample.save()
    assert system.run("scan", capture, "--save-baselines", folder / "site.baselines").returncode == 0
    (folder / "operator.pub").write_bytes(system.settings["MODELS__TRUSTED_KEYS"].read_bytes())
    return sum(parcel.flows for parcel in parcels)


def as_json(record):
    def text(value):
        return None if value is None else b64encode(value).decode()

    headers = {name: text(value) for name, value in record.headers.items()}
    return {
        "partition": record.partition,
        "key": text(record.key),
        "value": text(record.value),
        "headers": headers,
    }


def main(name):
    with tempfile.TemporaryDirectory() as scratch:
        work, folder = Path(scratch), Path(scratch) / "sample"
        folder.mkdir()
        capture = work / "example.pcap"
        capture.write_bytes(pcap(example_packets()))
        broker = Broker(work / "kafka", *TEST_BROKER)
        try:
            broker.wait_ready()
            with closing(System(broker.address, work)) as system:
                version = run_until_an_incident_is_open(system, capture)
                facts = {
                    "flows": write_files(system, capture, folder),
                    "model": version,
                    "prefix": system.prefix,
                }
                facts["topics"] = {topic: list(map(as_json, system.records(topic))) for topic in Topic}
        finally:
            broker.process.kill()
        (folder / "facts.json").write_text(json.dumps(facts))
        with zipfile.ZipFile(Path(__file__).with_name(f"{name}.zip"), "w", zipfile.ZIP_LZMA) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    main(sys.argv[1])
