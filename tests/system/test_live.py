"""Real packets, from real programs, through the real dumpcap."""

import json
import os
import signal
import time

from benchmarks.deployment import REDSHANK
from redshank_core.kafka.batches import decode_flows
from redshank_core.kafka.topics import Topic
from tests.system.network import CLIENT, SERVER, Network, children_of, ports_reported


def test_a_port_scan_on_one_of_two_segments_is_reported_there(system):
    system.create_topics(2)
    system.settings["EXTRACTOR__ABSENCE_SECONDS"] = 10
    system.start_workers()
    tail = system.start("alerts", "tail", "--from-start", "--format", "json")
    calm, scanned = networks = Network(system, "calm"), Network(system, "scanned")
    sensors = [network.start_capturing_sensor() for network in networks]
    for network in networks:
        network.start_mqtt()
        for reading in range(5):
            network.publish(f"PLANTEDMARKER {reading}")
    scanned.connect_to(range(1, 301))

    # Nothing follows the scan, so only the clock can have released its flows.
    first = json.loads(system.until(lambda: tail.log.read_text().rpartition("\n")[0]).splitlines()[0])
    assert (first["kind"], first["segment"]) == ("scan", "scanned")
    assert (first["src_ip"], first["dest_ip"]) == (CLIENT, SERVER)
    assert all(sensor.get("/healthz")[0] == 200 for sensor in sensors)

    calm.publish("just before the stop")
    assert [sensor.stop() for sensor in sensors] == [0, 0]
    assert ports_reported(system, "calm", "scanned").count(1883) == 11
    for segment in ("calm", "scanned"):
        system.until(lambda: any(status.ended for status in system.sensors(segment)))  # noqa: B023
        system.wait_for_end(segment, system.sensors(segment)[0].counters.flows)
    assert not system.revisions("calm")
    assert tail.stop() == 0
    assert not [each.log.name for each in system.processes if "PLANTEDMARKER" in each.log.read_text()]


def test_a_dead_dumpcap_is_restarted_and_the_filter_holds(system):
    system.create_topics()
    network = Network(system, "home")
    sensor = network.start_capturing_sensor("--filter", "not port 105")
    os.kill(children_of(sensor)[0], signal.SIGKILL)
    system.until(lambda: sensor.events("capture restarted"))
    network.connect_to(range(100, 110))
    assert sensor.metric("redshank_sensor_restarts_total") == 1
    assert sensor.stop() == 0
    assert sorted(ports_reported(system, "home")) == [port for port in range(100, 110) if port != 105]


def test_a_late_backlog_splits_no_flow_and_kernel_drops_are_counted(system):
    system.create_topics()
    system.settings["SENSOR__CAPTURE_BUFFER_MIB"] = 1
    network = Network(system, "home")
    sensor = network.start_capturing_sensor("--filter", "udp or tcp")
    system.until(lambda: len(system.records(Topic.FLOWS)) > 2)
    sensor.popen.send_signal(signal.SIGSTOP)
    network.send_datagrams(10_000)
    time.sleep(4)
    sensor.popen.send_signal(signal.SIGCONT)

    # Connections go on while one dumpcap takes over from the other, and each must count once.
    ports = range(1000, 1000)
    system.until(lambda: sensor.metric("redshank_sensor_packets_total"))
    time.sleep(1)
    while not sensor.events("the kernel dropped packets") and ports.stop < 30_000:
        network.connect_to(range(ports.stop, ports.stop + 20))
        ports = range(ports.start, ports.stop + 20)
        time.sleep(0.1)
    assert sensor.stop() == 0
    batches = [decode_flows(record.value) for record in system.records(Topic.FLOWS)]
    counters = batches[-1].header.counters
    (datagrams,) = (flow for batch in batches for flow in batch.flows if flow["dport"] == 9)
    assert datagrams["spkts"] < 10_000
    assert counters.packets + counters.kernel_drops == 10_000 + 2 * len(ports)
    assert counters.clock_steps == 0


def test_what_stops_a_capture_is_explained(system):
    network = Network(system, "home")
    for arguments, cause in (
        (("--filter", "no such thing"), "Invalid capture filter"),
        (("--interface", "eth7"), 'There is no device named "eth7"'),
    ):
        sensor = network.start_sensor(*arguments)
        assert sensor.wait() == 2
        assert cause in sensor.log.read_text()
    # In a user namespace of its own, not even root has any right to this machine's interfaces.
    sensor = system.start("sensor", "--interface", "lo", program=["unshare", "--map-root-user", *REDSHANK])
    assert sensor.wait() == 2
    assert (
        sensor.log.read_text().splitlines()[-1].startswith("redshank: no permission to capture on lo: join")
    )
