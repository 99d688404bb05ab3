"""TFTP: requests, and what a file is by its first block.

A server answers from a new port, so a transfer is a conversation of its own. The request is remembered to
tell which side of it is the client.
"""

import numpy as np

from redshank_core.fact_codes import Protocol
from redshank_core.flows import SECOND
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import compiled, outlined
from sensors.byte_layout import be16, be32, byte, find, text
from sensors.content import bodies
from sensors.content.layout import Reading, Role
from sensors.content.text import has_folded
from sensors.packet_layout import Mark

_READ, _WRITE, _DATA, _OPTIONS_AGREED = 1, 2, 3, 6
_FIRST_BLOCK = _DATA << 16 | 1
_HEADER_BYTES, _BLOCK_BYTES = 4, 512
_NUL, _OCTET, _NETASCII = text(b"\0"), text(b"octet\0"), text(b"netascii\0")
_ANSWERED_WITHIN = 60 * SECOND


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    if end - at < _HEADER_BYTES or not _READ <= be16(data, at) <= _OPTIONS_AGREED:
        return 0
    packet, recall = reading.packet, reading.recall
    key = _request_key(packet["dst_lo"], packet["dport"], packet["src_lo"])
    slot = slot_of(key, len(recall["recent_keys"]))
    waited = abs(packet["time"] - recall["recent_times"][slot])
    if recall["recent_keys"][slot] == key and waited < _ANSWERED_WITHIN:
        reading.own["role"], reading.other["role"] = Role.SERVER.value, Role.CLIENT.value
        packet["marks"] |= Mark.FROM_SERVER.value
        return Protocol.TFTP.value
    begins = be32(data, at) == _FIRST_BLOCK and end - at == _HEADER_BYTES + _BLOCK_BYTES
    return Protocol.TFTP.value if begins or _is_request(data, at, end) else 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    packet, facts, recall = reading.packet, reading.facts, reading.recall
    if end - at <= _HEADER_BYTES:
        return end
    if _is_request(data, at, end):
        facts["gets"] += be16(data, at) == _READ
        facts["puts"] += be16(data, at) == _WRITE
        key = _request_key(packet["src_lo"], packet["sport"], packet["dst_lo"])
        slot = slot_of(key, len(recall["recent_keys"]))
        recall["recent_keys"][slot], recall["recent_times"][slot] = key, packet["time"]
        reading.own["role"] = Role.CLIENT.value
    elif be32(data, at) == _FIRST_BLOCK:
        body = bodies.type_of(data, at + _HEADER_BYTES, end)
        if reading.own["role"] == Role.CLIENT:
            facts["request_bodies"] |= body
        else:
            facts["response_bodies"] |= body
            packet["marks"] |= Mark.FROM_SERVER.value
    return end


@outlined
def _is_request(data: np.ndarray, at: int, end: int) -> bool:
    if be16(data, at) not in (_READ, _WRITE) or byte(data, at + 2) == 0:
        return False
    mode = find(data, at + 2, end, _NUL)
    return mode > 0 and (has_folded(data, mode, end, _OCTET) or has_folded(data, mode, end, _NETASCII))


@compiled
def _request_key(client: np.uint64, port: int, server: np.uint64) -> np.uint64:
    return mix(mix(mix(Protocol.TFTP.value, client), port), server)
