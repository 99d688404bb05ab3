"""Has a live sensor's kernels ready before it needs them.

Compiling takes minutes, during which the input waits in a backlog, and much memory that a process never
gives back. So on a first run, each step is compiled by a child process of its own.
"""

import subprocess
from collections.abc import Callable
from contextlib import suppress

from redshank_core.first_run import load_kernels
from sensors.first_run import STEPS, command_for


def warm_up(*, captures: bool, carry_on: Callable[[], bool]) -> bool:
    """For a source of packets, or else of flow records. False if it gave up, as `carry_on` said."""
    steps = ("decode", "content", "meter") if captures else ("records",)
    return all(prepare(STEPS[step], command_for(step), carry_on) for step in steps)


def prepare(step: Callable[[], object], command: list[str], carry_on: Callable[[], bool]) -> bool:
    """`step` calls the kernels, and `command` does the same in a child."""
    if load_kernels(step):
        return True
    # If it fails, this process compiles, and shows the error. Ctrl-C is for this process alone.
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as child:
        while child.poll() is None and carry_on():
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.5)
        child.terminate()
    if not carry_on():
        return False
    step()
    return True
