"""Puts a QUIC client's hello together from the CRYPTO frames of its Initial packets (RFC 9000, 17.2.2)."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from sensors.content.client_hello import read_quic_hello
from sensors.content.initial_keys import InitialKeys
from sensors.content.ja4 import note_fingerprints
from sensors.content.layout import HELLO_BYTES, HELLO_TERMS, TERMS
from sensors.fact_layout import FACTS

HANDSHAKES = 512
# A browser scatters its hello over a few dozen. An ACK's ranges count as frames.
_MOST_FRAMES = 64
_ACK, _ACK_WITH_ECN, _CRYPTO = 2, 3, 6
_PADDING_AND_PINGS = re.compile(rb"[\0\1]*")


class _Handshake:
    def __init__(self, keys: InitialKeys) -> None:
        self.keys = keys
        self.is_over = False
        self._hello = bytearray()
        # A bit for each byte of the hello that has come.
        self._present = 0

    def add(self, frames: bytes) -> np.ndarray:
        """Returns the hello up to its first hole."""
        with suppress(IndexError):
            for offset, part in _crypto_frames(frames):
                if offset < HELLO_BYTES:
                    end = min(offset + len(part), HELLO_BYTES)
                    self._hello += bytes(max(0, end - len(self._hello)))
                    self._hello[offset:end] = part[: end - offset]
                    self._present |= (1 << end) - (1 << offset)
        size = (~self._present & self._present + 1).bit_length() - 1
        return np.frombuffer(self._hello[:size], np.uint8)


class Initials:
    """What `quic` queues never depends on what is found here, so it is the same wherever batches are cut."""

    def __init__(self, hellos: np.ndarray) -> None:
        self._hellos, self._queues = hellos, hellos[0]
        self._handshakes: OrderedDict[int, _Handshake] = OrderedDict()
        # So that a live sensor does not stop to compile at its first QUIC packet.
        read_quic_hello(np.zeros(0, np.uint8), np.zeros(1, FACTS), 0, hellos)

    def read(self, data: np.ndarray, facts: np.ndarray) -> None:
        """Empties the queue."""
        queues = self._queues
        if not queues["initial_count"]:
            return
        for key, earlier, row, at, end in queues["initials"][: queues["initial_count"]].tolist():
            if not earlier:
                self._handshakes.pop(key, None)
            if opened := self._decrypt(key, data[at:end].tobytes()):
                handshake, frames = opened
                handshake.is_over = read_quic_hello(handshake.add(frames), facts, row, self._hellos)
                if queues["term_count"] > TERMS - HELLO_TERMS:
                    note_fingerprints(queues, facts)
        queues["initial_count"] = 0
        note_fingerprints(queues, facts)

    def _decrypt(self, key: int, datagram: bytes) -> tuple[_Handshake, bytes] | None:
        handshake = self._handshakes.get(key)
        if handshake and handshake.is_over:
            return None
        try:
            connection_id, number_at, end = _header(datagram)
        except IndexError:
            return None
        # The keys stay those of the first connection id when the server has chosen another, until a Retry.
        if handshake and (frames := handshake.keys.decrypt(datagram[:end], number_at)):
            return handshake, frames
        keys = InitialKeys(int.from_bytes(datagram[1:5]), connection_id)
        if not (frames := keys.decrypt(datagram[:end], number_at)):
            return None
        handshake = self._handshakes[key] = _Handshake(keys)
        if len(self._handshakes) > HANDSHAKES:
            self._handshakes.popitem(last=False)
        return handshake, frames


def _header(packet: bytes) -> tuple[bytes, int, int]:
    """The destination's connection id, and where the packet number begins and the packet ends."""
    source = 6 + packet[5]
    token_size, at = _number(packet, source + 1 + packet[source])
    size, at = _number(packet, at + token_size)
    return packet[6:source], at, at + size


def _crypto_frames(frames: bytes) -> Iterator[tuple[int, bytes]]:
    """Each one's offset and data. Raises IndexError when the frames run out."""
    at, allowed = 0, _MOST_FRAMES
    while allowed > 0:
        at = _PADDING_AND_PINGS.match(frames, at).end()  # type: ignore[union-attr]
        kind, allowed = frames[at], allowed - 1
        if kind not in (_CRYPTO, _ACK, _ACK_WITH_ECN):
            return
        offset, at = _number(frames, at + 1)
        size, at = _number(frames, at)
        if kind == _CRYPTO:
            yield offset, frames[at : at + size]
            at += size
            continue
        ranges, at = _number(frames, at)
        allowed -= ranges
        for _ in range(1 + 2 * min(ranges, _MOST_FRAMES) + 3 * (kind == _ACK_WITH_ECN)):
            at = _number(frames, at)[1]


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A variable-length integer, and the offset behind it."""
    size = 1 << (data[at] >> 6)
    return int.from_bytes(data[at : at + size]) & (1 << 8 * size - 2) - 1, at + size
