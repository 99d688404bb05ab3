"""What the readers of control protocols share: one vocabulary of operations, and the way through messages."""

from collections.abc import Callable, Iterable

import numpy as np

from redshank_core.facts import COUNTS
from redshank_core.hashing import mix
from redshank_core.jit import compiled, outlined
from redshank_core.vocabulary import Proto
from sensors.byte_layout import signed
from sensors.content.layout import Reading, Role
from sensors.content.recall import is_new
from sensors.packet_layout import Mark
from sensors.port_layout import sender_serves

_COUNTS = [name for names in COUNTS.values() for name in names]
# An operation is the place of its count. They are NumPy integers, so that a callee is compiled only once.
NOTHING = signed(0)
READ, WRITE, CONTROL, PROGRAM, IDENTIFY, SUBSCRIBE_ALL, REFUSAL, MALFORMED, _NEW_FUNCTION, _NEW_UNIT = (
    signed(_COUNTS.index(name)) for name in COUNTS["operations"]
)
_NEW_PATH = signed(_COUNTS.index("new_paths"))
# In place of a message's size: its header is not all there yet, or these bytes begin none.
INCOMPLETE, UNFRAMED = 0, -1
# So much of a message is waited for and read. The rest is skipped.
HEAD_BYTES = 1024
# A stream's state: two sets of 256 bits, two flags, and from `OWN_STATE` on whatever its reader likes.
_FUNCTIONS, _UNITS, _LOST, _MISSED, OWN_STATE = map(signed, (0, 4, 8, 9, 10))
_LARGEST_COUNT = 2**16 - 1


def table(codes: dict[int, Iterable[int]], size: int = 256) -> np.ndarray:
    """For each code the value that it is listed under, or 0."""
    values = np.zeros(size, np.int64)
    for value, listed in codes.items():
        values[list(listed)] = value
    return values


def reader(
    size_of: Callable[[np.ndarray, int, int, Reading], int],
    operation_of: Callable[[np.ndarray, int, int, int, Reading], int],
) -> Callable[[np.ndarray, int, int, Reading], int]:
    """A protocol's `read`. `operation_of(data, at, end, size, reading)` is given each message's head."""

    @outlined
    def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
        packet, state = reading.packet, reading.own["state"]
        is_stream = packet["proto"] == Proto.TCP
        is_cut = packet["captured"] < packet["payload"] or packet["marks"] & Mark.FIRST_FRAGMENT != 0
        # Until a sound message shows where we are, nonsense is the capture's fault.
        state[_LOST] = state[_LOST] | reading.own["gap"] if is_stream else is_cut
        while at < end:
            size = size_of(data, at, end, reading)
            head = at + min(size, HEAD_BYTES)
            is_short = size == INCOMPLETE or head > end
            if is_short and is_stream:
                return at
            is_framed = size > 0 and not is_short
            operation = operation_of(data, at, head, size, reading) if is_framed else MALFORMED
            if operation == MALFORMED and state[_LOST]:
                return end
            if operation != MALFORMED or not is_server(reading):
                note(reading, operation)
            if not is_framed:
                return end
            state[_LOST] = 0
            at += size
        return at

    return read


@outlined
def note(reading: Reading, operation: int) -> None:
    counts = reading.facts["counts"]
    if operation != NOTHING and counts[operation] < _LARGEST_COUNT:
        counts[operation] += 1


@compiled
def uses_port(reading: Reading, port: int) -> bool:
    return reading.packet["dport"] == port or reading.packet["sport"] == port


@outlined
def is_server(reading: Reading) -> bool:
    """Of the packet's sender. Before a handshake or a message has shown it, the ports decide."""
    if reading.own["role"]:
        return reading.own["role"] == Role.SERVER
    return sender_serves(reading.packet["sport"], reading.packet["dport"])


@outlined
def note_request(reading: Reading, function: int) -> None:
    reading.packet["marks"] |= Mark.FROM_CLIENT
    if not reading.own["role"]:
        reading.own["role"], reading.other["role"] = Role.CLIENT, Role.SERVER
    _note_code(reading, _FUNCTIONS, function, _NEW_FUNCTION)


@compiled
def note_unit(reading: Reading, unit: int) -> None:
    _note_code(reading, _UNITS, unit, _NEW_UNIT)


@compiled
def answer(reading: Reading, is_refusal: bool) -> int:
    """The operation that a server's answer is."""
    reading.packet["marks"] |= Mark.FROM_SERVER
    return REFUSAL if is_refusal else NOTHING


@compiled
def note_miss(reading: Reading) -> None:
    """The server has said that it has nothing at an address."""
    reading.other["state"][_MISSED] = 1


@compiled
def note_address(reading: Reading, address: int) -> None:
    """Only what is asked for after a miss counts as a path: a plant's polls would crowd out all else."""
    if reading.own["state"][_MISSED]:
        reading.own["state"][_MISSED] = 0
        note_path(reading, mix(_NEW_PATH, address))


@outlined
def note_path(reading: Reading, digest: np.uint64) -> None:
    if is_new(reading, digest):
        note(reading, _NEW_PATH)


@outlined
def _note_code(reading: Reading, first_word: int, code: int, count: int) -> None:
    """A conversation's own set spares `recall` its every poll. Wider codes share its bits."""
    state, folded = reading.own["state"], (code ^ code >> 8) & 0xFF
    word, bit = first_word + (folded >> 6), 1 << (folded & 63)
    if not state[word] & bit:
        state[word] |= bit
        if is_new(reading, mix(mix(count, 1), code)):
            note(reading, count)
