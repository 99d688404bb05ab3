"""The Kafka pipeline under steady load, with kills, rotations, clock steps, recreated topics and a roll-out.

Usage: python -m benchmarks.soak [--minutes N] [--seed N] [--keep DIR]
The exit status is 1 unless every flow was scored once, the roll-out arrived, and memory stayed flat.
"""

import argparse
import itertools
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from benchmarks.deployment import REDSHANK, Broker, Deployment, Process
from benchmarks.soak_inputs import Capture, ClockFault, ConnLog
from benchmarks.soak_report import Outcome, report
from redshank.synthetic.packets import pcap_header
from redshank_core.kafka.overview import INPUTS, read_overview
from redshank_core.kafka.topics import Topic
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.manifest import CARD
from redshank_core.rollout.publisher import Publisher
from redshank_core.rollout.reports import Stage
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key

CAPTURED, LOGGED = ("hall", "yard"), "office"
SEGMENTS = (*CAPTURED, LOGGED)
ROLES = tuple(INPUTS)
# Each segment gets some 4,000 flows this often.
_TURN_SECONDS = 4
_KILL_SECONDS = (20, 60)
_SENSOR_KILL_SECONDS = (15, 45)
_ROTATION_SECONDS = (10, 40)
_CLOCK_FAULT_SECONDS = (15, 45)
# At which share of the run each stage is ordered, and each topic is deleted and made again.
_STAGES = ((0.1, Stage.SHADOW, ()), (0.2, Stage.CANARY, SEGMENTS[:1]), (0.3, Stage.ALL, ()))
_RECREATIONS = ((0.4, Topic.FLOWS), (0.55, Topic.FEATURES))


class Soak:
    """One worker of each role is killed again and again. The other lives on, to show any leak."""

    def __init__(self, system: Deployment, publisher: Publisher, seed: int) -> None:
        self._system, self._publisher, self._chance = system, publisher, random.Random(seed)
        shipped = load_bundle("open")
        self._new = Bundle.seal(
            shipped.manifest, shipped.files | {CARD: b"The shipped model, as a new version."}
        )
        self._capture, self._log = Capture(), ConnLog(system.folder / "logs", self._chance)
        self._victims = {role: system.start(role) for role in ROLES}
        self._sensors = [
            system.start("sensor", "--read", "-", "--segment", name, "--partition", at, stdin=subprocess.PIPE)
            for at, name in enumerate(CAPTURED)
        ]
        self._follower = self._follow()
        self._survivors = {role: system.start(role) for role in ROLES} | {"sensor": self._sensors[0]}
        self._memory: dict[str, list[float]] = {role: [] for role in self._survivors}
        self._clock_faults = itertools.cycle(ClockFault)
        self._done: Counter[str] = Counter()

    def run(self, seconds: float) -> None:
        self._write(pcap_header())
        self._feed()
        self._system.until(lambda: all(map(self._system.scored, SEGMENTS)))
        self._publisher.publish(self._new.files, self._new.version)
        events = sorted(self._events(seconds), key=lambda event: event[0])
        # By turns and not by the clock, so that a slow machine gets the same work.
        for turn in range(1, round(seconds / _TURN_SECONDS) + 1):
            began = time.monotonic()
            self._feed()
            while events and events[0][0] <= turn * _TURN_SECONDS:
                events.pop(0)[1]()
            for role, process in self._survivors.items():
                self._memory[role].append(process.megabytes())
            time.sleep(max(began + _TURN_SECONDS - time.monotonic(), 0))
        for sensor in self._sensors:
            assert sensor.popen.stdin
            sensor.popen.stdin.close()
            sensor.wait()
        # What has not come by then is lost, and the report says how much.
        with suppress(TimeoutError):
            self._system.until(lambda: self._system.scored(LOGGED) >= self._log.rows)
        self._follower.stop()
        self._system.until(self._is_drained, pause=1)

    def outcome(self) -> Outcome:
        """Also prints what was done."""
        done = self._done | Counter({"rotations": self._log.rotations})
        print(", ".join(f"{count} {what}" for what, count in done.items()) + ".")
        packets, rows = dict.fromkeys(CAPTURED, self._capture.packets), {LOGGED: self._log.rows}
        return Outcome(packets, rows, self._new.version, read_overview(self._system.cluster), self._memory)

    def _events(self, seconds: float) -> Iterator[tuple[float, Callable[[], object]]]:
        for share, stage, segments in _STAGES:
            yield share * seconds, partial(self._publisher.promote, self._new.version, stage, segments)
        for share, topic in _RECREATIONS:
            yield share * seconds, partial(self._recreate, topic)
        for pause, action in (
            (_KILL_SECONDS, self._kill_worker),
            (_SENSOR_KILL_SECONDS, self._kill_follower),
            (_ROTATION_SECONDS, self._rotate),
            (_CLOCK_FAULT_SECONDS, self._upset_clocks),
        ):
            at = 0.0
            while (at := at + self._chance.uniform(*pause)) < seconds:
                yield at, action

    def _kill_worker(self) -> None:
        role = self._chance.choice(ROLES)
        self._victims[role].kill()
        self._victims[role] = self._system.start(role)
        self._done["kills of a worker"] += 1

    def _kill_follower(self) -> None:
        """With rows on their way. While it is off, the log is rotated up to three times."""
        self._system.until(lambda: self._follower.events("started"))
        self._log.turn()
        time.sleep(self._chance.uniform(0, 1))
        self._follower.kill()
        for _ in range(self._chance.randrange(4)):
            self._rotate()
        self._follower = self._follow()
        self._done["kills of the log's sensor"] += 1

    def _rotate(self) -> None:
        self._log.rotate()
        self._log.turn()

    def _upset_clocks(self) -> None:
        self._feed(next(self._clock_faults))
        self._done["clock faults"] += 1

    def _recreate(self, topic: Topic) -> None:
        """Only once it has been read: what a deleted topic held unread is lost by any design.

        One worker of each role runs through it, and the other is off until the new topic has messages.
        """
        sensors = [*self._sensors, self._follower]
        for sensor in sensors:
            sensor.popen.send_signal(signal.SIGSTOP)
        self._system.until(self._is_drained, pause=1)
        for victim in self._victims.values():
            victim.kill()
        self._system.delete_topics(topic)
        self._system.create_topics(len(SEGMENTS))
        for sensor in sensors:
            sensor.popen.send_signal(signal.SIGCONT)
        self._feed()
        self._victims = {role: self._system.start(role) for role in ROLES}
        self._done["topics made anew"] += 1

    def _is_drained(self) -> bool:
        cluster = self._system.cluster
        for role, topic in INPUTS.items():
            saved = cluster.committed(f"{self._system.prefix}.{role}", topic)
            ends = cluster.ends(topic, range(len(SEGMENTS)))
            if any(saved.get(partition, 0) != end for partition, end in ends.items()):
                return False
        return True

    def _follow(self) -> Process:
        place = "--segment", LOGGED, "--partition", len(CAPTURED)
        return self._system.start("sensor", "--follow", self._log.path, *place)

    def _feed(self, fault: ClockFault | None = None) -> None:
        self._write(self._capture.turn(fault))
        self._log.turn(fault)

    def _write(self, data: bytes) -> None:
        for sensor in self._sensors:
            assert sensor.popen.stdin
            sensor.popen.stdin.write(data)
            sensor.popen.stdin.flush()


def _compile(folder: Path) -> None:
    """Once, or on a first run every process would do it at the same time."""
    (folder / "example.pcap").write_bytes(pcap_header() + Capture().turn(None))
    subprocess.run([*REDSHANK, "scan", folder / "example.pcap"], capture_output=True, check=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Work here, and leave the services' logs.")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = arguments.keep or Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="redshank-soak-"))
        )
        _compile(folder)
        broker = Broker(folder / "broker")
        stack.callback(broker.process.kill)
        broker.wait_ready()
        trust = {"MODELS__TRUSTED_KEYS": generate_key(folder / "key")}
        system = stack.enter_context(closing(Deployment(broker.address, folder, trust)))
        system.create_topics(len(SEGMENTS))
        publisher = Publisher(system.cluster, ModelSettings(signing_key=folder / "key"), "open", "soak")
        soak = Soak(system, stack.enter_context(closing(publisher)), arguments.seed)
        soak.run(max(arguments.minutes, 1) * 60)
        return report(soak.outcome())


if __name__ == "__main__":
    sys.exit(main())
