"""Runs one command, and says what it cost."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def measure(command: Sequence[str], *, one_core: bool = True, env: Mapping[str, str] | None = None) -> Cost:
    """CPU seconds are user and system time, its children's included."""
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))] if one_core else []
    with tempfile.TemporaryFile() as errors, tempfile.NamedTemporaryFile("r") as peak:
        # A child's peak memory starts from its parent's, so the parent is GNU time, which is small.
        timed = [*pin, "time", "--format=%M", f"--output={peak.name}", *command]
        began = time.perf_counter()
        process = subprocess.Popen(
            timed, stdout=subprocess.DEVNULL, stderr=errors, env={**os.environ, **(env or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read().decode()}")
        return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, int(peak.read()) / 1024)
