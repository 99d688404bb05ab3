"""No secret is in a topic, a spool or a log, and no name either from a sensor that keeps them at home."""

import math
import socket

from redshank.synthetic.packets import pcap
from redshank_core.kafka.topics import Topic
from sensors.service.spool import Spool
from tests.marked import NAME, SECRET, holds, marked_packets
from tests.system.unpacking import unpacked, unpacked_stream


def topics(system):
    found = dict.fromkeys(Topic, b"")
    for topic in Topic:
        for record in system.records(topic):
            value = unpacked(topic, record)
            found[topic] += b" ".join([record.key or b"", value, *record.headers.values()])
    return found


def spooled(system, capture, segment):
    """What a live sensor leaves on disk when its broker, a port that we hold, never answers."""
    with socket.socket() as held, capture.open("rb") as pipe:
        held.bind(("127.0.0.1", 0))
        environment = system.environment({"KAFKA__BROKERS": f"127.0.0.1:{held.getsockname()[1]}"})
        sensor = system.start("sensor", "--interface", "-", "--segment", segment, stdin=pipe, env=environment)
        assert sensor.wait() == 0
    (folder,) = system.folder.glob(f"state/*/{segment}/*.spool")
    spool, content = Spool(folder, math.inf), b""
    while parcels := spool.oldest():
        content += b"".join(unpacked_stream(parcel.value) for parcel in parcels)
        spool.remove_through(parcels[-1].number)
    assert content
    return content


def test_secrets_never_leave_a_sensor_and_names_only_if_it_lets_them(system):
    capture = system.folder / "marked.pcap"
    capture.write_bytes(pcap(marked_packets()))
    system.create_topics()
    system.settings["MONITORING__LOG_LEVEL"] = "debug"
    system.start_workers()
    for segment, names in (("private", False), ("usual", True)):
        system.settings["SENSOR__NAMES"] = names
        spool = spooled(system, capture, segment)
        system.read(segment, capture)
        system.until(lambda: system.scored(segment) and system.segment(segment).packet_time is None)  # noqa: B023
        system.until(lambda: system.revisions(segment))  # noqa: B023
        system.wait_for_checkpoints()
        found = topics(system)
        outputs = [spool, *found.values(), *(process.log.read_bytes() for process in system.processes)]
        assert not any(holds(output, SECRET) for output in outputs)
        assert any(holds(output, NAME) for output in outputs) == names
    # The search does see through each compression.
    assert all(holds(output, NAME) for output in (spool, found[Topic.FLOWS], found[Topic.FEATURES]))
    system.until(lambda: holds(topics(system)[Topic.STATE], NAME), pause=1)
    assert not holds(topics(system)[Topic.STATE], SECRET)
