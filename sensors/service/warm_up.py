"""Has a live sensor's kernels ready before it needs them: `python -m sensors.service.warm_up STEP` compiles.

Compiling takes half a minute, during which the input waits in a backlog, and 200 MB that a process never
gives back. So on a first run, each step is compiled by a child process of its own.
"""

import struct
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from redshank_core.first_run import load_kernels
from sensors.capture import SECTION_BLOCK
from sensors.capture.parser import CaptureParser, Frames
from sensors.content.inspector import Inspector
from sensors.decode.decoder import Decoder
from sensors.meter.stage import FlowMeter
from sensors.netflow.pairing import Pairing
from sensors.netflow.repeats import ORIGIN, Repeats
from sensors.packet_layout import FRAME, PACKET
from sensors.patterns.matcher import Matcher
from sensors.records.normalise import no_rows
from sensors.tally import Tally


def _decode() -> None:
    for header in (struct.pack("<I20x", 0xA1B2C3D4), struct.pack("<II20x", SECTION_BLOCK, 28)):
        parser = CaptureParser()
        parser.space()[: len(header)] = header
        list(parser.parse(len(header)))
    Decoder(Tally()).decode(Frames(np.zeros(0, np.uint8), np.zeros(0, FRAME)))


def _content() -> None:
    Inspector(Matcher()).inspect(np.zeros(0, np.uint8), np.zeros(0, PACKET))


def _meter() -> None:
    meter = FlowMeter(1, Tally())
    [*meter.add(np.zeros(0, PACKET)), *meter.finish()]


def _records() -> None:
    Repeats().count_once(no_rows(), np.zeros(0, ORIGIN))
    Pairing().finish()


_STEPS = {"decode": _decode, "content": _content, "meter": _meter, "records": _records}


def warm_up(*, captures: bool, carry_on: Callable[[], bool]) -> bool:
    """For a source of packets, or else of flow records. False if it gave up, as `carry_on` said."""
    for step in ("decode", "content", "meter") if captures else ("records",):
        if load_kernels(_STEPS[step]):
            continue
        command = [sys.executable, "-P", "-m", __name__, step]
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
        _STEPS[step]()
    return True


if __name__ == "__main__":
    _STEPS[sys.argv[1]]()
