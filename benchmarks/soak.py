"""The Kafka pipeline under steady load, with random kills and a model roll-out.

Usage: python -m benchmarks.soak [--minutes N] [--seed N]
The exit status is 1 unless every flow was scored once, the roll-out arrived, and memory stayed flat.
"""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.deployment import Broker, Deployment
from redshank.synthetic.example import SECONDS, example_packets
from redshank.synthetic.packets import Packet, pcap_header, pcap_record
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.manifest import CARD
from redshank_core.rollout.publisher import Publisher
from redshank_core.rollout.reports import Stage
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key

SEGMENTS = ("hall", "yard")
ROLES = ("extractor", "detector")
# Each segment gets the example's five minutes, some 4,300 flows, this often.
_TURN_SECONDS = 4
_KILL_SECONDS = (20, 60)
# At which share of the run each stage is ordered.
_STAGES = ((0.1, Stage.SHADOW, ()), (0.2, Stage.CANARY, SEGMENTS[:1]), (0.3, Stage.ALL, ()))
_MOST_GROWTH = 1.1


class Soak:
    """One worker of each role is killed again and again. The other lives on, to show any leak."""

    def __init__(self, system: Deployment, publisher: Publisher, seed: int) -> None:
        self._system, self._publisher, self._chance = system, publisher, random.Random(seed)
        field = load_bundle("field")
        self._new = Bundle.seal(field.manifest, field.files | {CARD: b"The shipped model, as a new version."})
        self._victims = {role: system.start(role) for role in ROLES}
        self._sensors = [
            system.start("sensor", "--read", "-", "--segment", name, "--partition", at, stdin=subprocess.PIPE)
            for at, name in enumerate(SEGMENTS)
        ]
        self._survivors = {role: system.start(role) for role in ROLES} | {"sensor": self._sensors[0]}
        self._memory: dict[str, list[float]] = {role: [] for role in self._survivors}
        self._packets, self._turns, self._kills = example_packets(), itertools.count(), 0

    def run(self, seconds: float) -> None:
        self._write(pcap_header())
        self._feed()
        self._system.until(lambda: all(map(self._system.scored, SEGMENTS)))
        self._publisher.publish(self._new.files, self._new.version)
        began, stages, kill_at = time.monotonic(), list(_STAGES), self._chance.uniform(*_KILL_SECONDS)
        while (now := time.monotonic() - began) < seconds:
            self._feed()
            if stages and now >= stages[0][0] * seconds:
                self._publisher.promote(self._new.version, *stages.pop(0)[1:])
            if now >= kill_at:
                role = self._chance.choice(ROLES)
                self._victims[role].kill()
                self._victims[role] = self._system.start(role)
                self._kills, kill_at = self._kills + 1, now + self._chance.uniform(*_KILL_SECONDS)
            for role, process in self._survivors.items():
                self._memory[role].append(process.megabytes())
            time.sleep(max(began + now + _TURN_SECONDS - time.monotonic(), 0))
        for sensor in self._sensors:
            assert sensor.popen.stdin
            sensor.popen.stdin.close()
            sensor.wait()

    def report(self) -> list[str]:
        """Prints the figures, and returns what went wrong."""
        system, faults = self._system, []
        print(
            f"{self._kills} kills.\n\n| Segment | Flows in | Flows scored | Last model |\n|---|---|---|---|"
        )
        for name in SEGMENTS:
            sensor = system.until(lambda: next((s for s in system.sensors(name) if s.ended), None))  # noqa: B023
            end = system.until(lambda: s if (s := system.segment(name)) and not s.packet_time else None)  # noqa: B023
            print(f"| {name} | {sensor.counters.flows:,} | {end.flows_scored:,} | {end.model_version} |")
            if (end.flows_scored, end.model_version) != (sensor.counters.flows, self._new.version):
                faults.append(f"{name} scores every flow once, and ends on {self._new.version}")
        print("\n| Peak resident MB | First third | Second third | Last third |\n|---|---|---|---|")
        for role, samples in self._memory.items():
            third = len(samples) // 3
            peaks = max(samples[:third]), max(samples[third:-third]), max(samples[-third:])
            print(f"| {role} | {' | '.join(f'{peak:.0f}' for peak in peaks)} |")
            if peaks[2] > _MOST_GROWTH * max(peaks[:2]):
                faults.append(f"the {role}'s memory stays flat")
        return faults

    def _feed(self) -> None:
        shift = next(self._turns) * SECONDS
        self._write(b"".join(pcap_record(Packet(each.time + shift, each.frame)) for each in self._packets))

    def _write(self, data: bytes) -> None:
        for sensor in self._sensors:
            assert sensor.popen.stdin
            sensor.popen.stdin.write(data)
            sensor.popen.stdin.flush()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="redshank-soak-")))
        broker = Broker(folder / "broker")
        stack.callback(broker.process.kill)
        broker.wait_ready()
        trust = {"MODELS__TRUSTED_KEYS": generate_key(folder / "key")}
        system = stack.enter_context(closing(Deployment(broker.address, folder, trust)))
        system.create_topics(len(SEGMENTS))
        publisher = Publisher(system.cluster, ModelSettings(signing_key=folder / "key"), "field", "soak")
        soak = Soak(system, stack.enter_context(closing(publisher)), arguments.seed)
        soak.run(max(arguments.minutes, 1) * 60)
        faults = soak.report()
    for fault in faults:
        print(f"Target missed: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
