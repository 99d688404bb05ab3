"""Records what a release stores, for later ones to open: python -m tests.stored.record VERSION.

Run it on each release's own code. Never change or remove a sample. Beside what was stored, `facts.json` has
what that release itself read from it.
"""

import hashlib
import json
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import numpy as np
from confluent_kafka import Consumer, TopicPartition

from benchmarks.deployment import Broker, free_port
from redshank.synthetic.example import START, example_packets
from redshank.synthetic.packets import pcap
from redshank_core.flows import concat
from redshank_core.kafka.batches import FlowHeader, decode_features, decode_flows, encode_batch
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from redshank_core.model import manifest as layout
from redshank_core.model.bundle import SHIPPED, Bundle, load_bundle
from sensors.service.spool import Spool
from tests.sensors.builders import zeek_row, zeek_tsv
from tests.system.operator import Operator
from tests.system.system import TEST_BROKER, Feed, System
from trainer.service.reservoir import Reservoir
from trainer.service.schedule import Schedule

# A log's bookmark is named after its path, and this one is the same wherever the sample is unpacked.
FOLLOW = ("sensor", "--follow", "/proc/self/cwd/conn.log", "--segment", "cellar", "--name", "zeek")
FORWARD = {"FORWARD__TO__SIEM__HISTORY": 0, "FORWARD__TO__SIEM__HEALTH": 0}
WAITING_FLOWS = 40


def digests(rows, types=None):
    """Each field's type and the hash of its values. `types` has earlier digests, to compare with."""
    types = {name: each[0] for name, each in types.items()} if types else dict(_types(rows.dtype))
    return {
        name: [kind, hashlib.sha256(rows[name].astype(kind).tobytes()).hexdigest()[:16]]
        for name, kind in types.items()
    }


def _types(dtype):
    return ((name, dtype[name].base.str) for name in dtype.names)


def flows_of(values, decode, segment):
    return concat([batch.flows for batch in map(decode, values) if batch.header.segment == segment])


def ask_console(console, token, view):
    url = f"{console.events('started')[0]['url']}api/{view}"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)


def run(system, *arguments):
    result = system.run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def small_model():
    """The shipped student in both roles."""
    field = load_bundle("field")
    files = {name: field.files[name] for name in layout.REQUIRED_FILES}
    vectors = json.loads(files[layout.VECTORS])
    files[layout.VECTORS] = json.dumps(vectors | {"hybrid": vectors["student"]}).encode()
    return Bundle.seal(field.manifest, files | {layout.HYBRID: files[layout.STUDENT]})


def message(sensor, sequence, watermark, flows, last=False, segment="yard"):
    place = {"segment": segment, "home_net": ("192.168.0.0/16",), "sensor": sensor, "boot": sensor}
    header = FlowHeader(**place, live=False, sequence=sequence, watermark=watermark, last=last)
    return Outgoing(Topic.FLOWS, segment, encode_batch(header, flows))


def record_topics(system, capture, folder):
    """The workers stop in mid-stream, and the sensors go on to the end.

    On `home` an incident is open by then, on `lab` one was suppressed, and on `yard` flows wait for a sensor.
    `porch` has so few flows that its messages are packed.
    """
    system.create_topics()
    operator = Operator(system)
    system.settings["EXTRACTOR__SILENCE_SECONDS"] = 300
    system.send(Outgoing(Topic.FLOWS, "home", b"no batch"))
    run(system, "alerts", "suppress", "--segment", "lab", "--until", "never", "--by", "ada")
    version = operator.publish(small_model())
    with operator.publisher() as publisher:
        publisher.order(history=(version,))
    environment = system.environment(FORWARD | {"FORWARD__TO__SIEM__URL": system.folder / "siem.json"})
    forwarder = system.start("alerts", "forward", env=environment)
    system.until(lambda: forwarder.events("forwarding"))
    workers = system.start_workers()
    lab = system.folder / "lab.pcap"
    lab.write_bytes(pcap(each for each in example_packets() if each.time < START + 140))
    system.read("lab", lab)
    feed = Feed(system, "home", capture)
    feed.up_to(0.6)
    incident = system.until(lambda: system.revisions("home"))[0]
    operator.wait_for(home=version)
    run(system, "alerts", "mark", incident["id"], "true", "--category", "Reconnaissance", "--by", "ada")
    sent = [record.value for record in system.records(Topic.FLOWS)[1:]]
    waiting = flows_of(sent, decode_flows, "lab")[:WAITING_FLOWS]
    first, last = waiting["released"][[0, -1]].tolist()
    system.send(message("slow", 0, first - 1, waiting[:0]), message("fast", 0, last, waiting))
    system.send(message("few", 0, last, waiting, True, "porch"))
    system.wait_for_end("porch", WAITING_FLOWS)
    system.until(lambda: len(system.sensors("yard")) == 2 and system.records(Topic.SUPPRESSED))
    system.until(lambda: (system.folder / "siem.json").exists() and (system.folder / "siem.json").read_text())
    assert [each.stop() for each in (*workers, forwarder)] == [0, 0, 0]
    feed.finish()
    system.send(message("slow", 0, last, waiting[:0], True), message("fast", 1, last, waiting[:0], True))
    shutil.copy(system.settings["MODELS__TRUSTED_KEYS"], folder / "operator.pub")
    sent = [record.value for record in system.records(Topic.FLOWS)[1:]]
    flows = {name: flows_of(sent, decode_flows, name) for name in ("home", "lab", "yard", "porch")}
    features = [decode_features(record.value) for record in system.records(Topic.FEATURES)]
    assert not any(len(batch.flows) for batch in features if batch.header.segment == "yard")
    values = np.concatenate([batch.values for batch in features])
    return {
        "prefix": system.prefix,
        "model": version,
        "flows": {name: {"count": len(rows), "fields": digests(rows)} for name, rows in flows.items()},
        "features": digests(concat([batch.flows for batch in features])),
        "values": hashlib.sha256(values.tobytes()).hexdigest(),
        "rejects": run(system, "rejects", "list", "--format", "json"),
        "forwarder": forwarder_bookmark(system),
        "topics": {topic: list(map(as_json, system.records(topic))) for topic in Topic},
    }


def forwarder_bookmark(system):
    group = f"{system.prefix}.forwarder.siem"
    with closing(
        Consumer({"bootstrap.servers": system.settings["KAFKA__BROKERS"], "group.id": group})
    ) as kafka:
        (at,) = kafka.committed([TopicPartition(system.cluster.connection.name(Topic.ALERTS), 0)])
    assert at.offset > 0
    return {"group": group, "offset": at.offset, "metadata": at.metadata}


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


def record_console(system, folder):
    system.settings |= {"CONSOLE__STATE_DIR": folder / "console", "CONSOLE__PORT": 0}
    token = run(system, "console", "token", "add", "ada", "--role", "operator").strip()
    console = system.start("console")
    system.until(lambda: console.events("started"))
    system.until(lambda: ask_console(console, token, "incidents?show=all")["total"] == 2)
    system.until(lambda: ask_console(console, token, "actions?show=all")["total"] == 2)
    system.until(lambda: not ask_console(console, token, "pulse")["catching_up"])
    views = {view: ask_console(console, token, f"{view}?show=all") for view in ("incidents", "actions")}
    assert console.stop() == 0
    return views | {"token": token}


def record_spool(system, folder):
    """A sensor follows a log while Kafka is away."""
    (folder / "conn.log").write_text(
        zeek_tsv([zeek_row(START + n, **{"id.orig_p": n}) for n in range(1, 201)])
    )
    away = {"KAFKA__BROKERS": f"127.0.0.1:{free_port()}", "SENSOR__STATE_DIR": folder / "sensor"}
    sensor = system.start(*FOLLOW, env=system.environment(away), cwd=folder)
    system.until(lambda: list(folder.glob("sensor/**/bookmark*")))
    assert sensor.stop() == 0
    (place,) = folder.glob("sensor/**/*.spool")
    spool, values = Spool(shutil.copytree(place, system.folder / "spool"), 2**24), []
    while parcels := spool.oldest():
        values += [parcel.value for parcel in parcels]
        spool.remove_through(parcels[-1].number)
    flows = flows_of(values, decode_flows, "cellar")
    assert len(flows) == 200
    return {"count": len(flows), "fields": digests(flows)}


def record_retrainer(system, folder):
    sample = Reservoir(folder / "sample.parquet", 50, 86_400)
    for batch in (decode_features(record.value) for record in system.records(Topic.FEATURES)):
        sample.add(batch.header.segment, batch.header.home, batch.flows, batch.values, START)
    sample.offsets = {0: 7}
    sample.save()
    Schedule(last_run=START, outcome="refused", last_request="a1", drifted={"home": START}).save(
        folder / "schedule.json"
    )
    return {"fields": digests(sample.rows()), "clocks": sample.clocks}


def record_files(system, capture, folder):
    """What `scan` reads. The feedback file has each type of entry that can be made without a console."""
    run(system, "scan", capture, "--save-baselines", folder / "site.baselines")
    feedback = folder / "feedback.jsonl"
    feedback.write_text(run(system, "alerts", "log", "--format", "json"))
    suppress = ("alerts", "suppress", "--file", feedback, "--by", "grace", "--until", "never")
    run(system, *suppress, "--src", "192.168.1.40", "--port", "23", "--kind", "scan", "--note", "Inventory")
    run(system, *suppress, "--dest", "10.0.0.0/8", "--weekly", "Sat 02:00-04:00 Europe/Oslo")
    mistake = run(system, *suppress, "--kind", "flood").strip()
    run(system, "alerts", "undo", mistake, "--file", feedback, "--by", "grace")
    shutil.copytree(SHIPPED / "paper", folder / "bundle")
    return {"bundle": load_bundle(folder / "bundle").version}


def record_readers(folder):
    """The release's own code for messages and snapshots, which must read what later releases write."""
    source = SHIPPED.parent
    kafka = ("__init__", "arrow", "batches", "records", "settings", "topics")
    (folder / "redshank_core" / "kafka").mkdir(parents=True)
    for path in (*source.glob("*.py"), *(source / "kafka" / f"{name}.py" for name in kafka)):
        shutil.copyfile(path, folder / path.relative_to(source.parent))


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
                facts = record_topics(system, capture, folder) | record_files(system, capture, folder)
                facts["console"] = record_console(system, folder)
                facts["spool"] = record_spool(system, folder)
                facts["sample"] = record_retrainer(system, folder)
        finally:
            broker.process.kill()
        record_readers(folder / "code")
        (folder / "facts.json").write_text(json.dumps(facts))
        with zipfile.ZipFile(Path(__file__).with_name(f"{name}.zip"), "w", zipfile.ZIP_LZMA) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    main(sys.argv[1])
