"""Puts a TCP stream's segments in order. Patterns also see at once what is early, or sent again otherwise."""

import numpy as np

from redshank_core.flows import SECOND, TcpFlag
from redshank_core.jit import Row, compiled
from sensors.byte_layout import byte, copy_bytes, signed
from sensors.content import pages
from sensors.content.delivery import is_plain, lose, place_of
from sensors.content.layout import EARLY_SEGMENTS, LARGEST_PAYLOAD, TAIL_BYTES, Memory, Reading
from sensors.content.pieces import add_piece, spend
from sensors.packet_layout import sequence_ahead

# A hole that stays open this long is the capture's loss, which nobody will send again.
_HOLE_TIME = 3 * SECOND
# A segment further off than this is neither early nor repeated; the stream goes on from it.
_LARGEST_WINDOW = 2**24


@compiled
def admit(memory: Memory, reading: Reading, data: np.ndarray, at: int, end: int) -> bool:
    """Looks at a segment that is out of order. Returns whether it still has bytes to deliver in its turn."""
    stream, seq = reading.own, data_seq(reading.packet)
    if not stream["started"]:
        stream["started"], stream["gap"] = True, True
        stream["first_seq"] = stream["next_seq"] = seq
    ahead = sequence_ahead(seq, stream["next_seq"])
    # What lies further back than all that was read is no repeat: a stray segment has led the stream astray.
    reach = stream["position"] + LARGEST_PAYLOAD * (reading.conversation["protocol"] != 0)
    if abs(ahead) > _LARGEST_WINDOW or -ahead > reach:
        lose(reading, _LARGEST_WINDOW)
        stream["next_seq"] = seq
        return True
    if ahead and is_plain(reading) and not stream["muted"]:
        _scan_aside(memory, reading, data, at, end, ahead)
    if ahead <= 0:
        return ahead + end - at > 0
    free = _free_place(memory, stream)
    if free < 0 or stream["finished"] or ahead <= stream["skip"] or _gives_up(memory, reading):
        return True
    if _earliest(memory, stream) < 0:
        stream["hole_since"] = reading.packet["time"]
    stream["early"][free] = pages.keep(memory, 0, data, at, end)
    pages.page_of(memory, stream["early"][free])["seq"] = seq
    return False


@compiled
def next_early(memory: Memory, reading: Reading, waiting: bool) -> tuple[int, int]:
    """Moves an early segment whose turn has come to `memory.released`: its number, and its size or 0.

    With `waiting`, the packet's own segment is still to be delivered, so all before it must go.
    """
    stream, packet = reading.own, reading.packet
    place = _earliest(memory, stream)
    if place < 0:
        return 0, 0
    page = pages.page_of(memory, stream["early"][place])
    if waiting:
        is_due = sequence_ahead(page["seq"], data_seq(packet)) < 0
    else:
        ends = packet["flags"] & (TcpFlag.FIN | TcpFlag.RST) != 0
        is_due = ends or sequence_ahead(page["seq"], stream["next_seq"]) <= 0
    if not is_due:
        return 0, 0
    stream["early"][place] = 0
    copy_bytes(memory.released, 0, page["bytes"], 0, page["size"])
    return page["seq"], page["size"]


@compiled
def advance(reading: Reading, seq: int, size: int) -> int:
    """Moves the stream past these bytes. Returns how many of them, from the front, it has had already."""
    stream = reading.own
    ahead = sequence_ahead(seq, stream["next_seq"])
    if ahead > 0:
        lose(reading, ahead)
    if ahead + size > 0:
        stream["next_seq"] = seq + size
    return min(max(-ahead, 0), size)


@compiled
def data_seq(packet: Row) -> int:
    return (signed(packet["seq"]) + (packet["flags"] & TcpFlag.SYN != 0)) & 0xFFFFFFFF


@compiled
def _gives_up(memory: Memory, reading: Reading) -> bool:
    waited = abs(reading.packet["time"] - reading.own["hole_since"])
    return waited > _HOLE_TIME and _earliest(memory, reading.own) >= 0


@compiled
def _free_place(memory: Memory, stream: Row) -> int:
    for place in range(EARLY_SEGMENTS):
        if not pages.is_valid(memory, stream["early"][place]):
            return place
    return -1


@compiled
def _earliest(memory: Memory, stream: Row) -> int:
    earliest, least = -1, 2**32
    for place in range(EARLY_SEGMENTS):
        if pages.is_valid(memory, stream["early"][place]):
            ahead = sequence_ahead(pages.page_of(memory, stream["early"][place])["seq"], stream["next_seq"])
            if ahead < least:
                earliest, least = place, ahead
    return earliest


@compiled
def _scan_aside(memory: Memory, reading: Reading, data: np.ndarray, at: int, end: int, ahead: int) -> None:
    """Nobody knows which of two versions the receiver took, so the second is scanned and kept too."""
    stream = reading.own
    tail, kept = stream["tail"], signed(stream["tail_size"])
    before = kept + ahead if -kept <= ahead < 0 else 0
    # The part of the segment that the tail has too.
    first, last = max(0, -ahead - kept), min(end - at, -ahead)
    same = first
    while same < last and byte(data, at + same) == tail[kept + ahead + same]:
        same += 1
    if first == 0 and same == last > 0:
        return
    size = spend(stream, end - at, reading.packet["time"])
    if size:
        add_piece(memory, place_of(reading), tail, before, before == 0, data, at, at + size)
    if same < last:
        stream["variant"] = pages.keep(memory, 0, tail, 0, min(kept, TAIL_BYTES))
        variant = pages.page_of(memory, stream["variant"])["bytes"]
        copy_bytes(variant, kept + ahead + first, data, at + first, last - first)
