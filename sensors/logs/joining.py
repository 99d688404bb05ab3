"""Gives a log's flows the facts that other rows, or other logs, have of the same conversations."""

import heapq
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from redshank_core.compression import zstd
from redshank_core.facts import NameSource
from redshank_core.flows import FLOW, MISSING_FACTS, SECOND, FlowBatch, Missing, Trait, concat, no_flows
from redshank_core.hashing import slot_of
from redshank_core.jit import Row, compiled, kernel
from sensors.address_layout import ADDRESS_NAMES, conversation_key, find_name, remember, tell_name
from sensors.fact_layout import FACTS, RECORD, add_facts
from sensors.logs.requests import Requests

# Conversations whose facts wait for their flow, and the packed rows that are not yet due.
WAITING, MAX_PACKED_BYTES = 32_768, 32 * 2**20
_WAYS, _BLOCK_ROWS = 4, 4096
# A row's time may lie a little outside its flow's.
_SLACK = SECOND
_ENTRY = np.dtype([("key", "u8"), ("last", "i8"), ("missing", "i8"), ("facts", FACTS)], align=True)


class _Block(NamedTuple):
    begins: int
    packed: bytes


class LoggedFacts:
    """Rows come by `hold`, or in order of time from `logs`, which is read as far as the flows have come."""

    def __init__(self, patterns: Sequence[Path] = ()) -> None:
        self.requests = Requests(patterns)
        self.logs: Iterator[np.ndarray] = iter(())
        # A heap, as several logs take turns.
        self._blocks: list[_Block] = []
        self._unpacked = no_flows()
        self._packed_bytes = 0
        self._has_any = False

    @property
    def is_full(self) -> bool:
        return self._packed_bytes > MAX_PACKED_BYTES

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(WAITING, _ENTRY), np.zeros(1, ADDRESS_NAMES)

    def hold(self, rows: np.ndarray) -> None:
        """Rows wait long, as flows are put in order within a wide horizon. They pack well."""
        for start in range(0, len(rows), _BLOCK_ROWS):
            part = rows[start : start + _BLOCK_ROWS]
            block = _Block(int(part["end"].min()), zstd.compress(part.tobytes(), level=1))
            heapq.heappush(self._blocks, block)
            self._packed_bytes += len(block.packed)
            self._has_any = True
        while self._packed_bytes > 2 * MAX_PACKED_BYTES:
            self._join(no_flows(), self._unpack(), everything=True)

    def attach(self, batch: FlowBatch) -> FlowBatch:
        """Changes its flows in place."""
        flows = batch.flows
        while len(flows) and (self._has_any or self._read_on()):
            until = flows["end"].max() + _SLACK
            is_last = not (self._blocks or self._read_on()) or self._blocks[0].begins > until
            rows = self._unpacked if is_last else concat([self._unpacked, self._unpack()])
            rows = rows.take(np.argsort(rows["end"], kind="stable"))
            # Flows that end before the next block begins have all their rows.
            count = len(flows)
            if not is_last and (self._blocks or self._read_on()):
                count = np.flatnonzero(flows["end"] + _SLACK >= self._blocks[0].begins).min(initial=count)
            taken = self._join(flows[:count], rows)
            crowd = max(len(rows) - taken - 4 * _BLOCK_ROWS, 0)
            taken += self._join(no_flows(), rows[taken : taken + crowd], everything=True)
            flows, self._unpacked = flows[count:], rows[taken:]
        return batch

    def _read_on(self) -> bool:
        self.hold(next(filter(len, self.logs), no_flows()))
        return bool(self._blocks)

    def _unpack(self) -> np.ndarray:
        packed = heapq.heappop(self._blocks).packed
        self._packed_bytes -= len(packed)
        return np.frombuffer(bytearray(zstd.decompress(packed)), FLOW)

    def _join(self, flows: np.ndarray, rows: np.ndarray, *, everything: bool = False) -> int:
        return _join(flows.view(RECORD), rows.view(RECORD), everything, *self._tables)


@kernel
def _join(flows: np.ndarray, rows: np.ndarray, everything: bool, table: np.ndarray, names: np.ndarray) -> int:
    """Returns how many rows it has taken into the table."""
    taken = 0
    for index in range(len(flows) + everything):
        while taken < len(rows) and (
            index == len(flows) or rows[taken]["flow"]["end"] <= flows[index]["flow"]["end"] + _SLACK
        ):
            _take_in(rows[taken]["flow"], rows[taken]["facts"], table, names[0])
            taken += 1
        if index < len(flows):
            _hand_out(flows[index], table, names[0])
    return taken


@compiled
def _take_in(row: Row, facts: Row, table: np.ndarray, names: Row) -> None:
    key, _ = conversation_key(row)
    entry = table[_slot(table, key)]
    if entry["key"] != key:
        entry["key"], entry["missing"], entry["facts"] = key, row["missing"], facts
    else:
        entry["missing"] &= row["missing"]
        add_facts(entry["facts"], 0, facts)
    entry["last"] = row["end"]
    for answer in facts["answers"]:
        if answer[1]:
            remember(names, row["src_hi"], row["src_lo"], answer[0], answer[1], facts["names"])


@compiled
def _hand_out(record: Row, table: np.ndarray, names: Row) -> None:
    flow = record["flow"]
    key, _ = conversation_key(flow)
    entry = table[_slot(table, key)]
    if entry["key"] == key:
        if entry["last"] >= flow["start"] - _SLACK or flow["traits"] & Trait.CONTINUES:
            record["facts"] = entry["facts"]
            flow["missing"] &= entry["missing"] | ~MISSING_FACTS
        entry["key"] = entry["last"] = 0
    facts, slot = record.facts, find_name(names, flow)
    if facts["name_source"] == NameSource.NONE and slot >= 0:
        tell_name(names, slot, facts)
        flow["missing"] &= ~Missing.NAMES.value


@compiled
def _slot(table: np.ndarray, key: np.uint64) -> int:
    """Its own, or the one that has waited longest."""
    best = first = slot_of(key, len(table) // _WAYS) * _WAYS
    for slot in range(first, first + _WAYS):
        if table[slot]["key"] == key:
            return slot
        if table[slot]["last"] < table[best]["last"]:
            best = slot
    return best
