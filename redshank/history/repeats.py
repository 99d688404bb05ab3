"""Telling which flows a history has already.

A flow is known by its times, ends and counts, so nothing depends on batches, files or offsets. A log may hold
two flows that agree in all of these. They are numbered, and the second is new to a history that has only one.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from redshank.history import part
from redshank.history.folder import Part
from redshank.history.records import records_of
from redshank_core.errors import InputError
from redshank_core.flows import END_OF_INPUT

MARK = np.dtype([("fingerprint", "u8"), ("copy", "i8"), ("end_us", "i8")])
_FIELDS = (
    *("src_hi", "src_lo", "dst_hi", "dst_lo", "sport", "dport", "proto", "vlan"),
    *("spkts", "dpkts", "sbytes", "dbytes"),
)
_COLUMNS = (
    *("start", "end", "src_ip", "dest_ip", "src_port", "dest_port", "icmp_ports", "proto_number", "vlan"),
    *("src_packets", "dest_packets", "src_bytes", "dest_bytes"),
)
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Marker:
    """Marks one segment's flows as they come. Copies share their second of release, so one is enough."""

    def __init__(self) -> None:
        self._second, self._seen = 0, np.zeros(0, np.uint64)

    def mark(self, flows: np.ndarray, watermark: int) -> np.ndarray:
        marks = np.zeros(len(flows), MARK)
        if len(flows):
            released = flows["released"]
            marks["fingerprint"], marks["end_us"] = _fingerprints(flows), flows["end"] // 1000
            before = self._seen if released[0] == self._second else self._seen[:0]
            keys = np.r_[before, _mix([marks["fingerprint"], released])]
            marks["copy"] = _times_before(keys)[len(before) :]
            self._second = released[-1]
            self._seen = (
                keys if released[0] == self._second else keys[len(before) :][released == self._second]
            )
        if watermark == END_OF_INPUT:
            self._seen = self._seen[:0]
        return marks


def are_new(marks: np.ndarray, parts: Iterable[Part]) -> np.ndarray:
    """False for the flows that these parts hold, and for those that came twice."""
    ends, found = marks["end_us"], [np.zeros(0, np.uint64)]
    for each in parts:
        # What a damaged part held is lost, and so worth storing again.
        with suppress(InputError), part.opened(each.path) as file:
            least, greatest = part.span(file, "end")
            if not ((ends >= least) & (ends <= greatest)).any():
                continue
            is_near = np.isin(part.read(file, ["end"])["end"].cast(pa.int64()).to_numpy(), ends)
            if is_near.any():
                near = part.read(file, _COLUMNS).filter(pa.array(is_near))
                found.append(_fingerprints(records_of(near)))
    stored, wanted = np.sort(np.concatenate(found)), marks["fingerprint"]
    copies_stored = stored.searchsorted(wanted, "right") - stored.searchsorted(wanted)
    return (marks["copy"] >= copies_stored) & (_times_before(_mix([wanted, marks["copy"]])) == 0)


def _fingerprints(flows: np.ndarray) -> np.ndarray:
    return _mix([flows["start"] // 1000, flows["end"] // 1000, *(flows[name] for name in _FIELDS)])


def _mix(columns: list[np.ndarray]) -> np.ndarray:
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.uint64)
        for _ in range(2):
            mixed *= _ODD
            mixed ^= mixed >> 32
    return mixed


def _times_before(keys: np.ndarray) -> np.ndarray:
    """How often each key stands before its place."""
    counts, ordered = np.zeros(len(keys), np.int64), np.sort(keys)
    if (ordered[1:] == ordered[:-1]).any():
        counts[np.argsort(keys, kind="stable")] = np.arange(len(keys)) - ordered.searchsorted(ordered)
    return counts
