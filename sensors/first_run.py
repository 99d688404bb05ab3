"""The sensor's kernels as steps to compile: `python -m sensors.first_run STEP` does one."""

import atexit
import functools
import os
import struct
import subprocess
import sys

import numpy as np

from redshank_core.first_run import load_kernels
from sensors.capture import SECTION_BLOCK
from sensors.capture.parser import CaptureParser, Frames
from sensors.content.inspector import Inspector
from sensors.decode.decoder import Decoder
from sensors.meter.stage import FlowMeter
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
    from sensors.netflow.pairing import Pairing
    from sensors.netflow.repeats import ORIGIN, Repeats

    Repeats().count_once(no_rows(), np.zeros(0, ORIGIN))
    Pairing().finish()


STEPS = {"decode": _decode, "content": _content, "meter": _meter, "records": _records}


def command_for(step: str) -> list[str]:
    return [sys.executable, "-P", "-m", __name__, step]


@functools.cache
def compile_on_two_cores() -> None:
    """The readers take longest, so on a first run a child compiles them while this process does the rest."""
    if (os.cpu_count() or 1) == 1 or load_kernels(_content):
        return
    # If it fails, this process compiles, and shows the error.
    with subprocess.Popen(
        command_for("content"), stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        # Files are read on a thread that is not unwound when the command is interrupted.
        atexit.register(child.kill)
        try:
            _decode()
            _meter()
            child.wait()
        finally:
            child.kill()


if __name__ == "__main__":
    STEPS[sys.argv[1]]()
