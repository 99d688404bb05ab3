"""A capture that holds one direction after the other, as `mergecap -a` makes of a tap's two files."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, groupby, starmap

import numpy as np

from sensors.capture.parser import Frames
from sensors.files.capture_file import PACKET_ORDER, read_frames
from sensors.files.inputs import Input, Problems
from sensors.files.merge import Timeline, merge_by_time
from sensors.files.payloads import Payloads
from sensors.files.spill import Spill

# A step back may be a wrong stamp, so a few are looked at.
_STEPS_TRIED = 8
# One direction may hold a little of the other, such as the talk between two devices.
_TWO_WAY_SHARE = 0.1
_ODD = np.uint64(0x9E3779B97F4A7C15)

Decode = Callable[[Frames], np.ndarray]
# A batch's bytes, and its packets.
Decoded = tuple[np.ndarray, np.ndarray]


def in_time_order(
    source: Input, decoded: Iterator[Decoded], decode: Decode, payloads: Payloads, *, alone: bool
) -> Iterator[np.ndarray]:
    """Merges the file's runs if a later one answers the first. Any other step back is the clock's.

    Only a file that begins with one direction is searched for that, with `decode`. A file that is
    `alone` is merged with no other.
    """
    first = next((each for each in decoded if len(each[1])), None)
    if first is None:
        return
    in_order = source.size is None or not _is_answered_later(source, _first_run(first[1]), decode)
    batches = starmap(payloads.lend if alone and in_order else payloads.keep, chain([first], decoded))
    if in_order:
        yield from batches
        return
    with closing(Spill()) as spill:
        timelines = []
        for _, run in groupby(_numbered_runs(batches), key=lambda part: part[0]):
            parts = (rows for _, rows in run)
            start = next(parts)
            timelines.append(Timeline(int(start["time"][0]), spill.keep(chain([start], parts))))
        yield from merge_by_time(timelines, PACKET_ORDER)


def _is_answered_later(source: Input, first: np.ndarray, decode: Decode) -> bool:
    asked, awaited = _directions(first)
    if _count_shared(awaited, asked) / len(awaited) > _TWO_WAY_SHARE:
        return False
    last, tried = 0, 0
    with closing(read_frames(source, Problems())) as batches:
        for data, rows in batches:
            for step in _steps(rows["time"], last):
                later = _first_run(decode(Frames(data, rows[step:])))
                sent = _directions(later)[0]
                if _count_shared(sent, awaited) > _count_shared(sent, asked):
                    return True
                if (tried := tried + 1) == _STEPS_TRIED:
                    return False
            last = rows["time"][-1]
    return False


def _steps(times: np.ndarray, last: int) -> np.ndarray:
    return np.flatnonzero(np.diff(times, prepend=last) < -PACKET_ORDER.tolerance)


def _first_run(packets: np.ndarray) -> np.ndarray:
    return packets[: min(_steps(packets["time"], 0), default=len(packets))]


def _numbered_runs(batches: Iterator[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    number = last = 0
    for packets in filter(len, batches):
        for index, part in enumerate(np.split(packets, _steps(packets["time"], last))):
            number += index > 0
            if len(part):
                yield number, part
        last = packets["time"][-1]


def _directions(packets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each sender and receiver, and of the same two the other way round."""
    sender = packets["src_hi"] ^ packets["src_lo"]
    receiver = packets["dst_hi"] ^ packets["dst_lo"]
    onward, places = np.unique(sender * _ODD + receiver, return_index=True)
    return onward, receiver[places] * _ODD + sender[places]


def _count_shared(ours: np.ndarray, theirs: np.ndarray) -> int:
    return len(np.intersect1d(ours, theirs, assume_unique=True))
