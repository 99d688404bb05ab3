"""Sensors of other releases on one segment, through Kafka to today's workers."""

import itertools

import numpy as np

from redshank.pipeline import read_features
from redshank_core.features import FeatureBatch
from redshank_core.kafka.batches import decode_features
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from redshank_core.state import encode_state
from sensors.service.spool import Parcel, Spool
from tests.redshank_core.kafka.builders import flow_header
from tests.stored import releases
from tests.stored.record import flows_of
from tests.stored.samples import RELEASES
from tests.system.system import scan


def test_older_and_newer_sensors_give_the_incidents_of_a_scan(system, traffic, tmp_path):
    """Each batch comes from the next release in turn, by way of a spool."""
    first = releases.released(RELEASES[0], tmp_path / "first")
    sensors = itertools.cycle([first, releases.today(), releases.later(tmp_path / "later")])
    flows = FeatureBatch.join(list(read_features([str(traffic.short)]))).flows
    cuts = itertools.accumulate(itertools.cycle([5, 500]))
    parts = np.split(flows, list(itertools.takewhile(lambda at: at < len(flows), cuts)))
    spool = Spool(tmp_path / "spool", 2**24)
    for number, (part, sensor) in enumerate(zip(parts, sensors, strict=False)):
        theirs = sensor.state.decode_state(encode_state({"flows": part}))["flows"]
        if "later_name" in theirs.dtype.names:
            theirs["later_name"], theirs["later_pairs"], theirs["missing"] = (
                b"hub.example",
                7,
                part["missing"],
            )
        last = number == len(parts) - 1
        header = flow_header(number, int(part["released"][-1]) - 1 + last, live=False, last=last)
        spool.append([Parcel(number + 1, "home", len(part), sensor.batches.encode_batch(header, theirs))])
    system.create_topics()
    while parcels := spool.oldest():
        system.send(*(Outgoing(Topic.FLOWS, each.segment, each.value) for each in parcels))
        spool.remove_through(parcels[-1].number)
    system.start_workers()

    expected, count = scan("home", traffic.short)
    system.wait_for_end("home", count)
    system.until(
        lambda: [each["status"] for each in system.incidents("home").values()] == ["closed"] * len(expected)
    )
    assert {name: each["flow_count"] for name, each in system.incidents("home").items()} == {
        name: each["flow_count"] for name, each in expected.items()
    }
    assert not system.records(Topic.REJECTS)
    features = [each.value for each in system.records(Topic.FEATURES)]
    for decode in (decode_features, first.batches.decode_features):
        found = flows_of(features, decode, "home")
        for name in set(first.flows.FLOW.names) - {"missing"}:
            assert found[name].tolist() == flows[name].tolist(), name
