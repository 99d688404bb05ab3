"""Logged HTTP requests to facts: each is written out again, and read as captured ones are, patterns too."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank_core.fact_codes import Body
from redshank_core.facts import FACT_GROUPS, FACTS
from redshank_core.flows import Missing, TcpFlag
from sensors.content.inspector import Inspector
from sensors.logs.columns import Columns, each, texts, whole_numbers
from sensors.logs.facts import conversations
from sensors.packet_layout import PACKET
from sensors.patterns.matcher import Matcher
from sensors.tally import Tally

_GROUPS = ("names", "identity", "requests", "patterns")
_HEADERS = {"host": "Host", "user_agent": "User-Agent", "referrer": "Referer"}
# Zeek names these by a body's first bytes.
_BODIES = {
    "application/x-executable": Body.ELF,
    "application/x-sharedlib": Body.ELF,
    "application/x-dosexec": Body.PE,
    "application/x-mach-o-executable": Body.OTHER_PROGRAM,
    "text/x-shellscript": Body.SCRIPT,
    "text/html": Body.HTML,
    "text/json": Body.JSON,
    "text/plain": Body.TEXT,
    "application/xml": Body.XML,
    **dict.fromkeys(("application/zip", "application/x-gzip", "application/x-tar"), Body.ARCHIVE),
    **dict.fromkeys(("image", "audio", "video"), Body.MEDIA),
}


class Requests:
    def __init__(self, patterns: Sequence[Path] = ()) -> None:
        self._patterns, self._count = patterns, 0

    @cached_property
    def _inspector(self) -> Inspector:
        return Inspector(Matcher(self._patterns), Tally())

    def read(self, columns: Columns) -> np.ndarray:
        rows = conversations(columns, *(Missing[group.upper()] for group in _GROUPS))
        status = whole_numbers(columns, "status", 999)
        data, packets = self._as_packets(rows, _written(columns))
        facts = self._inspector.inspect(data, packets).view(FACTS).take(packets["facts"] - 1)
        for name in (name for group in ("protocol", *_GROUPS) for name in FACT_GROUPS[group]):
            rows[name] = facts[name]
        for hundreds in range(2, 6):
            rows[f"status_{hundreds}xx"] = status // 100 == hundreds
        rows["not_found"] = status == 404
        rows["response_bodies"] = each(columns, "body_types", _bodies)
        return rows

    def _as_packets(self, rows: np.ndarray, requests: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Each is a SYN with data, and so a conversation of its own."""
        packets = np.zeros(len(rows), PACKET)
        for name in ("src_hi", "src_lo", "dst_hi", "dst_lo", "sport", "dport", "proto"):
            packets[name] = rows[name]
        packets["time"], packets["flags"] = rows["start"], TcpFlag.SYN
        packets["seq"] = (self._count + np.arange(len(rows))) % 2**32
        self._count += len(rows)
        offsets = np.frombuffer(requests.buffers()[1], np.int32, len(requests) + 1)
        packets["payload_at"] = offsets[:-1]
        packets["payload"] = packets["captured"] = np.diff(offsets)
        return np.frombuffer(requests.buffers()[2], np.uint8).copy(), packets


def _written(columns: Columns) -> pa.Array:
    parts = [texts(columns, "method"), " ", texts(columns, "uri"), " HTTP/1.1\r\n"]
    for name, header in _HEADERS.items():
        value = texts(columns, name)
        parts.append(
            pc.if_else(pc.equal(value, ""), "", pc.binary_join_element_wise(f"{header}: ", value, "\r\n", ""))
        )
    return pc.binary_join_element_wise(*parts, "\r\n", "")


def _bodies(types: str) -> int:
    return sum({_BODIES.get(name, _BODIES.get(name.split("/")[0], 0)) for name in types.split(",")})
