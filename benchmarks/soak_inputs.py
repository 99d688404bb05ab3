"""What the soak feeds its sensors: packets on a clock that goes wrong, and a log that is rotated."""

import gzip
import itertools
import os
import random
import shutil
import time
from enum import Enum, auto
from pathlib import Path

from redshank.synthetic.example import SECONDS, START, example_packets
from redshank.synthetic.packets import Packet, pcap_record

DAY = 86_400
_FIELDS = (
    "ts id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state"
    " history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"
)
_ROWS_PER_TURN = 4000
_LOG_SECONDS_PER_TURN = 60


class ClockFault(Enum):
    UNSET_FOR_A_WHILE = auto()
    TWO_STAMPS_YEARS_AHEAD = auto()
    STEP_BACK = auto()
    STEP_FORWARD = auto()


_STEP_SECONDS: dict[ClockFault | None, int] = {ClockFault.STEP_BACK: -3600, ClockFault.STEP_FORWARD: 3 * DAY}


class FaultyClock:
    def __init__(self, start: float, seconds_per_turn: float) -> None:
        self._now, self._seconds_per_turn = start, seconds_per_turn

    def stamps(self, moments: list[float], fault: ClockFault | None) -> list[float]:
        """For one turn, of which `moments` are the seconds since its start."""
        self._now += _STEP_SECONDS.get(fault, 0)
        stamps = [self._now + moment for moment in moments]
        self._now += self._seconds_per_turn
        middle = len(moments) // 2
        if fault is ClockFault.UNSET_FOR_A_WHILE:
            stamps[middle : middle + 200] = moments[middle : middle + 200]
        elif fault is ClockFault.TWO_STAMPS_YEARS_AHEAD:
            stamps[middle : middle + 2] = [stamp + 5 * 365 * DAY for stamp in stamps[middle : middle + 2]]
        return stamps


class Capture:
    """Each turn is the example's five minutes, some 4,300 flows."""

    def __init__(self) -> None:
        self._packets, self._clock = example_packets(), FaultyClock(START, SECONDS)
        self.packets = 0

    def turn(self, fault: ClockFault | None) -> bytes:
        stamps = self._clock.stamps([packet.time - START for packet in self._packets], fault)
        self.packets += len(stamps)
        return b"".join(
            pcap_record(Packet(stamp, packet.frame))
            for stamp, packet in zip(stamps, self._packets, strict=True)
        )


class ConnLog:
    """Zeek's current conn.log, and the ways in which sites rotate it."""

    def __init__(self, logs: Path, chance: random.Random) -> None:
        self.path = logs / "current" / "conn.log"
        self.path.parent.mkdir(parents=True)
        self._chance, self._serials = chance, itertools.count(1)
        # Far enough back that its steps forward never reach the present.
        self._clock = FaultyClock(time.time() - 3650 * DAY, _LOG_SECONDS_PER_TURN)
        self.rows = self.rotations = 0

    def turn(self, fault: ClockFault | None = None) -> None:
        moments = [row * _LOG_SECONDS_PER_TURN / _ROWS_PER_TURN for row in range(_ROWS_PER_TURN)]
        lines = [] if self.path.exists() else [f"#fields {_FIELDS}"]
        for stamp in self._clock.stamps(moments, fault):
            self.rows += 1
            device = f"192.168.7.{self.rows % 50 + 2} {32_768 + self.rows % 28_000}"
            lines.append(f"{stamp:.6f} {device} 203.0.113.9 443 tcp ssl 0.5 300 900 SF ShADadfF 6 540 4 1060")
        with self.path.open("a") as file:
            file.write("\n".join([*lines, ""]).replace(" ", "\t"))

    def rotate(self) -> None:
        self._chance.choice([self._rename, self._archive, self._copy_and_truncate])(next(self._serials))
        self.rotations += 1

    def _rename(self, serial: int) -> None:
        self.path.rename(self.path.with_name(f"conn.log.{serial}"))

    def _archive(self, serial: int) -> None:
        folder = self.path.parent.with_name(time.strftime("%Y-%m-%d"))
        folder.mkdir(exist_ok=True)
        (folder / f"conn.{serial}.log.gz").write_bytes(gzip.compress(self.path.read_bytes(), 1))
        self.path.unlink()

    def _copy_and_truncate(self, serial: int) -> None:
        shutil.copy(self.path, self.path.with_name(f"conn.log.{serial}"))
        os.truncate(self.path, 0)
