"""One capture file as batches of packet rows."""

import io
from collections.abc import Generator
from dataclasses import dataclass, field

import numpy as np

from redshank_core.errors import InputError
from sensors.capture.parser import CaptureError, CaptureParser
from sensors.decode.decoder import Decoder
from sensors.inputs import GZIP_DAMAGE, Input


@dataclass
class Problems:
    """What went wrong part-way through. All that came before it was still read."""

    # The input is cut short, as one that is still being written is.
    warnings: list[str] = field(default_factory=list)
    # More follows that cannot be read.
    errors: list[str] = field(default_factory=list)

    def raise_errors(self) -> None:
        if self.errors:
            raise InputError("; ".join(self.errors))


def read_packets(source: Input, decoder: Decoder, problems: Problems) -> Generator[np.ndarray]:
    parser = CaptureParser()
    count = 0
    with source.opened() as stream:
        ending: Exception | None = None
        try:
            while ending is None:
                added, ending = _fill(stream, parser.space())
                source.note_progress()
                for frames in parser.parse(added):
                    count += len(frames.rows)
                    yield decoder.decode(frames)
        except CaptureError as error:
            ending = error
    if not isinstance(ending, StopIteration | EOFError):
        problems.errors.append(f"{source.name}: damaged after packet {count:,}: {ending}")
    elif parser.mid_record or isinstance(ending, EOFError):
        problems.warnings.append(f"{source.name} is cut short; read the {count:,} packets before the cut")
    elif count == 0:
        problems.warnings.append(f"{source.name} holds no packets")


def _fill(stream: io.RawIOBase, space: memoryview) -> tuple[int, Exception | None]:
    """The bytes read, and what ended the stream if something did."""
    filled = 0
    try:
        while filled < len(space):
            added = stream.readinto(space[filled:])
            if not added:
                return filled, StopIteration()
            filled += added
    except (*GZIP_DAMAGE, EOFError) as error:
        return filled, error
    return filled, None
