"""One capture file as batches of frames."""

from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from sensors.capture.digest import digest_frames
from sensors.capture.parser import CaptureError, CaptureParser, Frames
from sensors.files.copies import Opening
from sensors.files.inputs import Input, Problems
from sensors.files.merge import Order
from sensors.files.sort_times import first_time
from sensors.meter.clock import REORDER_TOLERANCE

PACKET_ORDER = Order("time", REORDER_TOLERANCE)


def read_frames(source: Input, problems: Problems) -> Generator[Frames]:
    parser = CaptureParser()
    count = 0
    with source.opened() as reader:
        ending: Exception | None = None
        try:
            while ending is None:
                added, ending = reader.fill(parser.space())
                source.bytes_read = reader.position
                for frames in parser.parse(added):
                    count += len(frames.rows)
                    yield frames
        except CaptureError as error:
            ending = error
    if isinstance(ending, StopIteration) and parser.mid_record:
        ending = EOFError()
    problems.note_ending(source.name, ending, count, "packet")


def capture_opening(source: Input) -> Opening | None:
    with closing(read_frames(source, Problems())) as batches:
        for data, rows in batches:
            return Opening(first_time(rows["time"], PACKET_ORDER.tolerance), _digests(Frames(data, rows[:1])))
    return None


def capture_content(source: Input) -> Iterator[bytes]:
    return map(_digests, read_frames(source, Problems()))


def _digests(frames: Frames) -> bytes:
    digests = np.empty(len(frames.rows), np.uint64)
    digest_frames(frames.data, frames.rows, digests)
    return digests.tobytes()
