"""The decoder as Python sees it: frames in, packet rows out, and every other frame counted."""

import numpy as np

from sensors.capture.parser import Frames
from sensors.decode.frames import decode_frames
from sensors.decode.http import OPEN_HEADER_SLOTS
from sensors.decode.layers import SKIP_REASONS, Layer
from sensors.packet_layout import PACKET
from sensors.tally import Tally

UNKNOWN_LINK = "unknown link type"


class Decoder:
    def __init__(self, tally: Tally, open_tunnels: bool = True) -> None:
        self._tally = tally
        self._open_tunnels = open_tunnels
        self._open_headers = np.zeros(OPEN_HEADER_SLOTS, np.uint64)
        self._blank = np.zeros(1, PACKET)

    def decode(self, frames: Frames) -> np.ndarray:
        packets = np.empty(len(frames.rows), PACKET)
        outcomes = np.empty(len(frames.rows), np.uint8)
        count = decode_frames(
            frames.data, frames.rows, self._open_tunnels, self._open_headers, self._blank, packets, outcomes
        )
        self._tally.packets += len(frames.rows)
        if count < len(frames.rows):
            self._count_skipped(frames, outcomes)
        return packets[:count]

    def _count_skipped(self, frames: Frames, outcomes: np.ndarray) -> None:
        totals = np.bincount(outcomes, minlength=len(Layer))
        for outcome, reason in SKIP_REASONS.items():
            self._tally.skip(reason, totals[outcome])
        if totals[Layer.UNKNOWN_LINK]:
            unknown = frames.rows["link_type"][outcomes == Layer.UNKNOWN_LINK]
            for link_type, count in zip(*np.unique(unknown, return_counts=True), strict=True):
                self._tally.skip(f"{UNKNOWN_LINK} {link_type}", count)
