"""One capture file as batches of packet rows."""

from collections.abc import Generator

import numpy as np

from sensors.capture.parser import CaptureError, CaptureParser
from sensors.decode.decoder import Decoder
from sensors.inputs import Input, Problems, fill


def read_packets(source: Input, decoder: Decoder, problems: Problems) -> Generator[np.ndarray]:
    parser = CaptureParser()
    count = 0
    with source.opened() as stream:
        ending: Exception | None = None
        try:
            while ending is None:
                added, ending = fill(source, stream, parser.space())
                source.note_progress()
                for frames in parser.parse(added):
                    count += len(frames.rows)
                    yield decoder.decode(frames)
        except CaptureError as error:
            ending = error
    if isinstance(ending, StopIteration) and parser.mid_record:
        ending = EOFError()
    problems.note_ending(source.name, ending, count, "packet")
