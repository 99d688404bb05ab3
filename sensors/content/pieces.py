"""Lays out the text that the patterns are run over: for each delivery its stream's tail, then its bytes."""

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled, kernel, outlined
from sensors.byte_layout import byte, copy_bytes
from sensors.content.layout import BUDGET_BYTES, TAIL_BYTES, Memory, Place
from sensors.content.text import HEX_DIGITS
from sensors.piece_layout import MIDSTREAM, PIECE_END, STREAM_START

_RENEWAL = 60 * SECOND
_PERCENT, _PLUS, _SPACE = b"%+ "
_START, _MIDSTREAM, _END = (np.frombuffer(each, np.uint8) for each in (STREAM_START, MIDSTREAM, PIECE_END))


@compiled
def renew(stream: Row, time: int) -> None:
    stream["budget"], stream["renewed"] = BUDGET_BYTES, time


@compiled
def spend(stream: Row, size: int, time: int) -> int:
    """How many of so many bytes the budget allows."""
    if stream["renewed"] == 0 or abs(time - stream["renewed"]) >= _RENEWAL:
        renew(stream, time)
    size = min(size, stream["budget"])
    stream["budget"] -= size
    return size


@compiled
def add_piece(
    memory: Memory,
    place: int,
    before: np.ndarray,
    size: int,
    is_start: bool,
    data: np.ndarray,
    at: int,
    end: int,
) -> None:
    """The first `size` bytes of `before` came just before `data`. With `is_start`, nothing before them."""
    registers, text = memory.registers[0], memory.text
    piece = memory.pieces[registers["pieces"]]
    piece["start"], piece["packet"], piece["place"] = registers["text"], registers["packet"], place
    marker = _START if is_start else _MIDSTREAM
    used = _append(text, registers["text"], marker, 0, len(marker), False)
    used = _append(text, used, before, 0, size, place == Place.REQUEST)
    # The new bytes may complete an escape.
    piece["fresh"] = used - 2 * (place == Place.REQUEST and _PERCENT in (text[used - 1], text[used - 2]))
    used = _append(text, used, data, at, end, place == Place.REQUEST)
    piece["end"] = registers["text"] = _append(text, used, _END, 0, len(_END), False)
    registers["pieces"] += 1


@compiled
def extend_tail(stream: Row, data: np.ndarray, at: int, end: int) -> None:
    new = min(end - at, TAIL_BYTES)
    old = min(stream["tail_size"], TAIL_BYTES - new)
    copy_bytes(stream["tail"], 0, stream["tail"], stream["tail_size"] - old, old)
    copy_bytes(stream["tail"], old, data, end - new, new)
    stream["tail_size"] = old + new


@kernel
def decode_request(data: np.ndarray, text: np.ndarray) -> int:
    """Writes the bytes as patterns see them in a request, and returns how many there are."""
    return _append(text, 0, data, 0, len(data), True)


@outlined
def _append(text: np.ndarray, used: int, data: np.ndarray, at: int, end: int, decode: bool) -> int:
    if not decode:
        copy_bytes(text, used, data, at, end - at)
        return used + end - at
    for index in range(at, end):
        value = byte(data, index)
        # What an escape stood for may complete another, as in %252e.
        while (
            used >= 2
            and byte(text, used - 2) == _PERCENT
            and HEX_DIGITS[value] | HEX_DIGITS[byte(text, used - 1)] >= 0
        ):
            used -= 2
            value = HEX_DIGITS[byte(text, used + 1)] << 4 | HEX_DIGITS[value]
        text[np.uint64(used)] = _SPACE if byte(data, index) == _PLUS else value
        used += 1
    return used
