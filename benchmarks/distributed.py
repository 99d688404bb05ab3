"""The services on a real broker, against `redshank scan` in the same run.

python -m benchmarks.distributed [--flows N] [--packets N] [--segments N] [--seconds N]

0 flows or packets leaves that part out.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import workloads
from benchmarks.deployment import REDSHANK, Broker, Deployment, Process
from benchmarks.measure import Cost, measure
from redshank.synthetic.conversations import Connection
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import Host, pcap, pcap_header, pcap_record
from redshank_core.kafka.topics import Topic

DEVICES_PER_SEGMENT = 50
FLOWS_PER_SEGMENT_SECOND = 5
_WARM_UP_SECONDS = 8


@dataclass
class Running:
    deployment: Deployment
    broker_folder: Path
    processes: dict[str, Process]

    def cpu_seconds(self) -> dict[str, float]:
        return {name: _cpu_seconds(process) for name, process in self.processes.items()}

    def cpu_since(self, before: Mapping[str, float]) -> dict[str, float]:
        return {name: seconds - before[name] for name, seconds in self.cpu_seconds().items()}

    def megabytes(self, field: str) -> dict[str, float]:
        return {name: process.megabytes(field) for name, process in self.processes.items()}

    def stored_bytes(self) -> dict[str, float]:
        logs = self.broker_folder / "log"
        return {
            topic: sum(file.stat().st_size for file in logs.glob(f"{self.deployment.prefix}.{topic}.*/*.log"))
            for topic in (Topic.FLOWS, Topic.FEATURES, Topic.STATE)
        }

    def deliver(self, capture: Path, segment: str) -> tuple[int, float, Cost]:
        """The flows, the seconds from the sensor's start until the last is scored, and the sensor's cost."""
        deployment, began = self.deployment, time.time()
        command = [*REDSHANK, "sensor", "--read", str(capture), "--segment", segment]
        sensor = measure(command, one_core=False, env=deployment.environment())
        (sent,) = deployment.until(lambda: [each for each in deployment.sensors(segment) if each.ended], 0.05)
        deployment.until(lambda: deployment.scored(segment) == sent.counters.flows, 0.05)
        return sent.counters.flows, time.time() - began, sensor


def _cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(broker: Broker, folder: Path, partitions: int, status_seconds: float) -> Iterator[Running]:
    """A fresh extractor and detector, which have loaded their code on the example."""
    logs = Path(tempfile.mkdtemp(dir=folder))
    with closing(
        Deployment(broker.address, logs, {"MONITORING__STATUS_SECONDS": status_seconds})
    ) as deployment:
        deployment.create_topics(partitions)
        workers = {role: deployment.start(role) for role in ("extractor", "detector")}
        system = Running(deployment, folder / "broker", {"broker": broker.process, **workers})
        (logs / "example.pcap").write_bytes(pcap(example_packets()))
        system.deliver(logs / "example.pcap", "warm-up")
        yield system


def each(figures: Mapping[str, float], scale: float = 1, digits: int = 0) -> str:
    return ", ".join(f"{name} {value * scale:,.{digits}f}" for name, value in figures.items())


def throughput(system: Running, name: str, capture: Path) -> None:
    scan = measure([*REDSHANK, "scan", str(capture), "--format", "json"], one_core=False)
    cpu_before, stored_before = system.cpu_seconds(), system.stored_bytes()
    flows, seconds, sensor = system.deliver(capture, "measured")
    cpu = {"sensor": sensor.cpu_seconds} | system.cpu_since(cpu_before)
    stored = {topic: size - stored_before[topic] for topic, size in system.stored_bytes().items()}
    peaks = {"sensor": sensor.peak_megabytes} | system.megabytes("VmHWM")
    print(f"{name}: {flows:,} flows")
    print(f"  flows a second: scan {flows / scan.wall_seconds:,.0f}, Kafka {flows / seconds:,.0f}", end="")
    by_time, by_cpu = scan.wall_seconds / seconds, scan.cpu_seconds / sum(cpu.values())
    print(f"; ratio {by_time:.2f}, and by CPU time {by_cpu:.2f}")
    print(f"  CPU microseconds a flow: {each({'scan': scan.cpu_seconds} | cpu, 1e6 / flows, 2)}")
    print(f"  bytes stored a flow: {each(stored, 1 / flows)}")
    print(f"  peak MB: {each(peaks)}", flush=True)


def one_second(second: int, segments: int) -> bytes:
    """Short calls from devices to their cloud, on a VLAN for each segment."""
    packets = []
    for vlan in range(1, segments + 1):
        for call in range(second * FLOWS_PER_SEGMENT_SECOND, (second + 1) * FLOWS_PER_SEGMENT_SECOND):
            device = Host(f"10.0.0.{10 + call % DEVICES_PER_SEGMENT}", vlan=vlan)
            cloud = Host(f"203.0.113.{1 + call % DEVICES_PER_SEGMENT}", vlan=vlan)
            start = workloads.START + call / FLOWS_PER_SEGMENT_SECOND
            talk = Connection(
                start, device, 32_768 + call * 7919 % 28_000, cloud, 443, seq=call * 2_654_435_761
            )
            packets += talk.open().ask(bytes(80 + call % 300)).answer(bytes(60 + call % 500)).close().packets
    return b"".join(map(pcap_record, sorted(packets)))


def light_load(system: Running, segments: int, seconds: int) -> None:
    """A sensor on a trunk is fed in real time."""
    traffic = [one_second(second, segments) for second in range(_WARM_UP_SECONDS + seconds)]
    detector, megabytes_before = system.processes["detector"], system.megabytes("VmRSS")
    vlans = ",".join(f"{vlan}=s{vlan}" for vlan in range(1, segments + 1))
    sensor = system.deployment.start(
        "sensor", "--read", "-", "--segment", "s1", "--vlan", vlans, stdin=subprocess.PIPE
    )
    pipe = sensor.popen.stdin
    assert pipe is not None
    pipe.write(pcap_header())

    def feed(part: list[bytes]) -> None:
        began = time.monotonic()
        for second, packets in enumerate(part, 1):
            pipe.write(packets)
            pipe.flush()
            time.sleep(max(began + second - time.monotonic(), 0))

    def scored() -> dict[str, float]:
        within = 'redshank_flows_scored_within_total{{seconds="{}"}}'.format
        counts = {f"{limit} s": detector.metric(within(limit)) for limit in (0.25, 0.5, 1, 2)}
        return counts | {"all": detector.metric("redshank_flows_scored_total")}

    feed(traffic[:_WARM_UP_SECONDS])
    scored_before, cpu_before, stored_before = scored(), system.cpu_seconds(), system.stored_bytes()
    feed(traffic[_WARM_UP_SECONDS:])
    cpu = system.cpu_since(cpu_before)
    stored = {topic: size - stored_before[topic] for topic, size in system.stored_bytes().items()}
    grown = {name: size - megabytes_before[name] for name, size in system.megabytes("VmRSS").items()}
    # Flows that are still on their way count too, however late.
    sent = sensor.metric("redshank_sensor_flows_total") + detector.metric(
        'redshank_flows_scored_total{segment="warm'
    )
    system.deployment.until(lambda: scored()["all"] >= sent)
    counts = {name: count - scored_before[name] for name, count in scored().items()}
    flows = counts.pop("all")
    print(
        f"light load: {segments} segments, {FLOWS_PER_SEGMENT_SECOND} flows a second each, {flows:,.0f} flows"
    )
    print(f"  percent scored within: {each(counts, 100 / flows, 2)}")
    print(f"  CPU milliseconds a segment and second: {each(cpu, 1e3 / segments / seconds, 2)}")
    print(f"  bytes stored a segment and second: {each(stored, 1 / segments / seconds)}")
    print(f"  MB a segment: {each(grown, 1 / segments, 2)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--flows", type=int, default=3_000_000, help="in the long flood; the short has a tenth"
    )
    parser.add_argument("--packets", type=int, default=3_000_000, help="of ordinary traffic")
    parser.add_argument("--segments", type=int, default=50, help="under light load")
    parser.add_argument("--seconds", type=int, default=60, help="of light load")
    parser.add_argument("--captures", type=Path, help="keep the captures here for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="redshank-benchmark-") as temporary:
        folder = Path(temporary)
        kept = arguments.captures or folder
        kept.mkdir(parents=True, exist_ok=True)
        captures = {}
        # In another process: a child's peak memory is never reported as less than its parent's.
        with ProcessPoolExecutor(1) as maker:
            if arguments.flows:
                captures["short flood"] = maker.submit(workloads.flood, kept, arguments.flows // 10).result()
                captures["long flood"] = maker.submit(workloads.flood, kept, arguments.flows).result()
            if arguments.packets:
                made = maker.submit(workloads.ordinary, kept, arguments.packets, devices=500)
                captures["ordinary traffic"] = made.result()
        broker = Broker(folder / "broker")
        try:
            broker.wait_ready()
            for name, capture in captures.items():
                with running(broker, folder, partitions=1, status_seconds=0.2) as system:
                    throughput(system, name, capture)
            with running(broker, folder, partitions=6, status_seconds=5) as system:
                light_load(system, arguments.segments, arguments.seconds)
        finally:
            broker.process.kill()


if __name__ == "__main__":
    main()
