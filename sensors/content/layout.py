"""The inspector's memory, all allocated at the start."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from redshank_core.jit import Row
from sensors.address_layout import ADDRESS_NAMES

CONVERSATIONS, WAYS = 16_384, 4
# Pages hold half-sent messages and early segments. They are reused in turn, so a flood costs the oldest.
PAGES, PAGE_BYTES = 1024, 8192
EARLY_SEGMENTS = 4
# Patterns see this much of what came before a segment.
TAIL_BYTES = 256
# What patterns read of one direction. A new request renews it, and so does each minute.
BUDGET_BYTES = 32_768
LARGEST_PAYLOAD = 65_535
TEXT_BYTES, PIECES = 2**20, 8192
# As much of a ClientHello as is read, and the most terms that its fingerprint is made of.
HELLO_BYTES, HELLO_TERMS = 8192, 512
TERMS, INITIALS = 32_768, 1024
_HANDSHAKES, _RECENT = 16_384, 65_536


class Role(IntEnum):
    UNKNOWN = 0
    CLIENT = 1
    SERVER = 2


class Place(IntEnum):
    """Bits for where a pattern is looked for."""

    REQUEST = 1  # of HTTP, RTSP or SSDP, with its URL encoding undone
    RESPONSE = 2
    STREAM = 4  # any other TCP
    DATAGRAM = 8
    ECHO = 16


# One direction of a conversation.
STREAM = np.dtype(
    [
        # For its reader: any state, which begins as zeros.
        ("state", "i8", 16),
        # For its reader: patterns pass over what is `muted`, and a `finished` stream is not read again.
        ("muted", "?"),
        ("finished", "?"),
        # It was not muted at some point of this delivery. A reader that unmutes it says so.
        ("heard", "?"),
        # The reader may set these two. A handshake gives the role.
        ("role", "u1"),
        ("place", "u1"),
        # Bytes were lost before those that are being read, or the capture began after its start.
        ("gap", "?"),
        ("started", "?"),
        ("last_class", "u1"),
        ("budget", "i4"),
        ("renewed", "i8"),
        # Bytes and deliveries so far.
        ("position", "i8"),
        ("deliveries", "i8"),
        ("skip", "i8"),
        ("first_seq", "u4"),
        ("next_seq", "u4"),
        # Tickets for pages, or 0. `variant` is the tail as a retransmission had it.
        ("held", "i8"),
        ("variant", "i8"),
        ("early", "i8", EARLY_SEGMENTS),
        ("hole_since", "i8"),
        ("tail_size", "i4"),
        ("tail", "u1", TAIL_BYTES),
    ],
    align=True,
)
CONVERSATION = np.dtype([("last", "i8"), ("packets", "i8"), ("protocol", "u1"), ("closing", "?")], align=True)
PAGE = np.dtype([("ticket", "i8"), ("size", "i8"), ("seq", "i8"), ("bytes", "u1", PAGE_BYTES)])
HANDSHAKE = np.dtype([("key", "u8"), ("seq", "u4"), ("role", "u1")], align=True)
# A stretch of the patterns' text. A match that ends at or before `fresh` has been seen before.
PIECE = np.dtype([("start", "i4"), ("fresh", "i4"), ("end", "i4"), ("packet", "i4"), ("place", "i4")])
REGISTERS = np.dtype([(name, "i8") for name in ("ticket", "packet", "facts", "pieces", "text")])
# What outlasts conversations: see `recall`.
RECALL = np.dtype(
    [
        ("recent_keys", "u8", _RECENT),
        ("recent_times", "i8", _RECENT),
        *ADDRESS_NAMES.descr,
    ]
)
# What the readers of TLS and QUIC leave for Python: terms for `ja4`, and Initial packets for `initials`.
HELLOS = np.dtype(
    [
        ("term_count", "i8"),
        ("terms", "i8", TERMS),
        ("initial_count", "i8"),
        # The conversation's key, how many came before in it, the row of the facts, and the packet's offsets.
        ("initials", "i8", (INITIALS, 5)),
        # A second of capture time, and how many Initial packets it has had.
        ("second", "i8"),
        ("spent", "i8"),
        # A ClientHello without the headers of its records.
        ("message", "u1", HELLO_BYTES),
    ]
)


class Reading(NamedTuple):
    """What a reader works with. `own` is the stream of the packet's sender, and `facts` are the packet's."""

    packet: Row
    conversation: Row
    own: Row
    other: Row
    facts: Row
    recall: Row
    hellos: Row


class Memory(NamedTuple):
    registers: np.ndarray
    keys: np.ndarray
    conversations: np.ndarray
    streams: np.ndarray
    handshakes: np.ndarray
    pages: np.ndarray
    # Held bytes with the new ones behind them, and an early segment while it is read.
    joined: np.ndarray
    released: np.ndarray
    text: np.ndarray
    pieces: np.ndarray
    recall: np.ndarray
    hellos: np.ndarray
    blank_stream: np.ndarray


def new_memory() -> Memory:
    return Memory(
        registers=np.zeros(1, REGISTERS),
        keys=np.zeros(CONVERSATIONS, np.uint64),
        conversations=np.zeros(CONVERSATIONS, CONVERSATION),
        streams=np.zeros((CONVERSATIONS, 2), STREAM),
        handshakes=np.zeros(_HANDSHAKES, HANDSHAKE),
        pages=np.zeros(PAGES, PAGE),
        joined=np.zeros(PAGE_BYTES + LARGEST_PAYLOAD, np.uint8),
        released=np.zeros(PAGE_BYTES, np.uint8),
        text=np.zeros(TEXT_BYTES, np.uint8),
        pieces=np.zeros(PIECES, PIECE),
        recall=np.zeros(1, RECALL),
        hellos=np.zeros(1, HELLOS),
        blank_stream=np.zeros(1, STREAM),
    )
