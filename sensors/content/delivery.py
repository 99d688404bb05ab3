"""Hands a datagram, or a stream's next bytes, to the reader, the shape and the patterns."""

import string

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.facts import SHAPE_BYTES
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto, Service
from sensors.byte_layout import byte, copy_bytes, has, signed, text
from sensors.content import pages, readers
from sensors.content.keywords import byte_set, span
from sensors.content.layout import PAGE_BYTES, Memory, Place, Reading
from sensors.content.pieces import add_piece, extend_tail, spend
from sensors.content.shape import add_shape
from sensors.packet_layout import Mark

# Later payload may look like anything by chance.
_DELIVERIES_RECOGNISED = 8
_ENCRYPTED = (Protocol.TLS.value, Protocol.QUIC.value, Protocol.SSH.value)
# So many encrypted bytes are hardly ever all text.
_TYPED_BYTES = 16
_TYPED, _LAST_TYPED, _SSH = byte_set(string.printable + "\x1b"), byte_set("\n >"), text(b"SSH-")
# No match spans two of their messages.
_FRAMED = tuple(Protocol[name].value for name in ("MODBUS", "S7", "DNP3", "IEC104", "ENIP"))


@compiled
def deliver(memory: Memory, reading: Reading, data: np.ndarray, at: int, end: int) -> None:
    stream = reading.own
    if stream["position"] < SHAPE_BYTES:
        add_shape(data, at, end, stream, reading.facts)
    if not is_plain(reading) and _is_typed(data, at, end, stream):
        # A shell can begin with the first bytes of TLS or SSH.
        _start_over(reading, Protocol.NONE.value)
    stream["heard"] = not stream["muted"]
    if not stream["finished"] and not reading.packet["marks"] & Mark.LATER_FRAGMENT:
        _read(memory, reading, data, at, end)
    if is_plain(reading) and (stream["heard"] or not stream["muted"]):
        _scan(memory, reading, data, at, end)
    else:
        stream["tail_size"] = 0
    stream["position"] += end - at
    stream["deliveries"] += 1
    stream["gap"] = False


@compiled
def lose(reading: Reading, size: int) -> None:
    """So many bytes of the stream were not captured. Within what the reader skips, it does not notice."""
    stream = reading.own
    stream["gap"] |= size > stream["skip"]
    stream["skip"] = max(0, stream["skip"] - size)
    stream["held"] = stream["variant"] = stream["tail_size"] = 0


@compiled
def is_plain(reading: Reading) -> bool:
    return reading.conversation["protocol"] not in _ENCRYPTED


@compiled
def place_of(reading: Reading) -> int:
    if reading.own["place"]:
        return signed(reading.own["place"])
    return Place.STREAM.value if reading.packet["proto"] == Proto.TCP else Place.DATAGRAM.value


@compiled
def _read(memory: Memory, reading: Reading, data: np.ndarray, at: int, end: int) -> None:
    stream, conversation = reading.own, reading.conversation
    skipped = min(stream["skip"], end - at)
    stream["skip"] -= skipped
    if at + skipped == end:
        return
    at, fresh = at + skipped, end - at - skipped
    if pages.is_valid(memory, stream["held"]):
        page = pages.page_of(memory, stream["held"])
        copy_bytes(memory.joined, 0, page["bytes"], 0, page["size"])
        copy_bytes(memory.joined, page["size"], data, at, fresh)
        data, at, end = memory.joined, 0, page["size"] + fresh
    elif stream["held"]:
        stream["held"], stream["gap"] = 0, True
    if _may_begin_anew(reading):
        at = _recognise(reading, data, at, end, fresh)
    if conversation["protocol"]:
        at = readers.read(data, at, end, reading)
    elif end - at != stream["position"] + fresh or end - at > readers.RECOGNISED_WITHIN:
        at = end
    if reading.packet["proto"] != Proto.TCP:
        return
    stream["skip"] = max(0, at - end)
    if end - at > PAGE_BYTES:
        # The reader was waiting for more than is held. It finds its feet as it does after a loss.
        stream["held"] = -1
    else:
        stream["held"] = pages.keep(memory, stream["held"], data, at, end) if at < end else 0


@compiled
def _may_begin_anew(reading: Reading) -> bool:
    """TLS may begin late, as after STARTTLS or a proxy's CONNECT, and HTTP after a capture's start."""
    packet, protocol = reading.packet, reading.conversation["protocol"]
    opens = packet["marks"] & Mark.FROM_CLIENT != 0
    if protocol:
        is_hello = opens and packet["service"] == Service.SSL
        return is_hello and protocol != Protocol.TLS and reading.own["place"] != Place.REQUEST
    early = reading.own["deliveries"] < _DELIVERIES_RECOGNISED or reading.own["held"] != 0
    return early or packet["service"] != Service.NONE


@compiled
def _recognise(reading: Reading, data: np.ndarray, at: int, end: int, fresh: int) -> int:
    """Tries the stream from its start, if that is held, and then the new bytes. Returns where to read."""
    start = at
    while True:
        protocol = readers.recognise(data, start, end, reading)
        if protocol:
            if reading.conversation["protocol"] not in (0, protocol):
                _start_over(reading, protocol)
            reading.conversation["protocol"] = protocol
            return start
        if start == end - fresh:
            return at
        start = end - fresh


@compiled
def _start_over(reading: Reading, protocol: int) -> None:
    reading.conversation["protocol"] = protocol
    for stream in (reading.own, reading.other):
        for index in range(len(stream["state"])):
            stream["state"][index] = 0
        stream["held"] = stream["skip"] = 0
        stream["finished"] = stream["muted"] = False


@compiled
def _is_typed(data: np.ndarray, at: int, end: int, stream: Row) -> bool:
    """Whole lines or a prompt, and not SSH's greeting."""
    if end - at < _TYPED_BYTES or stream["held"] or has(data, at, end, _SSH):
        return False
    return _LAST_TYPED[byte(data, end - 1)] and span(data, at, end, _TYPED) == end


@compiled
def _scan(memory: Memory, reading: Reading, data: np.ndarray, at: int, end: int) -> None:
    stream, place = reading.own, place_of(reading)
    size = spend(stream, end - at, reading.packet["time"])
    is_stream = reading.packet["proto"] == Proto.TCP
    if size:
        is_start = not is_stream or stream["tail_size"] in (0, stream["position"])
        add_piece(memory, place, stream["tail"], stream["tail_size"], is_start, data, at, at + size)
        if pages.is_valid(memory, stream["variant"]):
            page = pages.page_of(memory, stream["variant"])
            add_piece(memory, place, page["bytes"], page["size"], False, data, at, at + size)
    stream["variant"] = 0
    between_messages = reading.conversation["protocol"] in _FRAMED and not stream["held"] | stream["skip"]
    if is_stream and size == end - at and not between_messages:
        extend_tail(stream, data, at, end)
    else:
        stream["tail_size"] = 0
