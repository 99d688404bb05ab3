"""Packets that an exporter reports more than once: in running totals, or on their way in and again out."""

from enum import IntEnum

import numpy as np

from redshank_core.flows import SECOND, Trait
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled, kernel

REMEMBERED_FLOWS = 131_072
_WAYS = 8
# The two observations of one packet are stamped at most this far apart.
_SAME_TIME = SECOND
NO_DIRECTION = -1

# Where a record was observed, and how it counts.
ORIGIN = np.dtype(
    [
        ("exporter", "u8"),
        ("interfaces", "u8"),
        # The flow's start as the exporter wrote it, which each of its running totals repeats.
        ("began", "u8"),
        ("direction", "i2"),
        ("has_totals", "?"),
    ],
    align=True,
)
_SEEN = np.dtype(
    [
        ("key", "u8"),
        *((name, "i8") for name in ("start", "end", "spkts", "dpkts", "sbytes", "dbytes")),
        # Up to here the flow was counted from its other observation.
        ("other_until", "i8"),
        ("direction", "i8"),
    ]
)


class Outcome(IntEnum):
    COUNTED = 0
    EMPTY = 1
    REPEATED = 2


class Repeats:
    """Remembers a fixed number of flows. Those that ended longest ago give way."""

    def __init__(self) -> None:
        self._totals, self._observed = np.zeros((2, REMEMBERED_FLOWS // _WAYS, _WAYS), _SEEN)

    def count_once(self, flows: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Turns running totals into what each adds, in place. Returns each record's `Outcome`."""
        outcomes = np.zeros(len(flows), np.uint8)
        _count_once(self._totals, self._observed, flows, origins, outcomes)
        return outcomes


@kernel
def _count_once(
    totals: np.ndarray, observed: np.ndarray, flows: np.ndarray, origins: np.ndarray, outcomes: np.ndarray
) -> None:
    for index in range(len(flows)):
        flow, origin = flows[index], origins[index]
        key = mix(mix(mix(origin["exporter"], flow["proto"]), flow["sport"]), flow["dport"])
        key = mix(mix(mix(mix(key, flow["src_hi"]), flow["src_lo"]), flow["dst_hi"]), flow["dst_lo"])
        if origin["has_totals"] and flow["spkts"] + flow["dpkts"]:
            counter = mix(mix(mix(key, origin["began"]), origin["interfaces"]), origin["direction"])
            _subtract_earlier(_entry(totals, counter), flow)
        if flow["spkts"] + flow["dpkts"] == 0:
            outcomes[index] = Outcome.EMPTY.value
        elif origin["direction"] != NO_DIRECTION:
            if _is_from_other_side(_entry(observed, key), flow, origin["direction"]):
                outcomes[index] = Outcome.REPEATED.value
        elif origin["interfaces"] and _is_same_again(_entry(observed, key), flow):
            outcomes[index] = Outcome.REPEATED.value


@compiled
def _entry(table: np.ndarray, key: np.uint64) -> Row:
    """The key's entry. A new one has no packets."""
    ways, oldest = table[slot_of(key, len(table))], 0
    for way in range(_WAYS):
        if ways[way]["key"] == key:
            return ways[way]
        if ways[way]["end"] < ways[oldest]["end"]:
            oldest = way
    entry = ways[oldest]
    entry["key"] = key
    entry["spkts"] = entry["dpkts"] = entry["other_until"] = 0
    return entry


@compiled
def _is_new(entry: Row) -> bool:
    return entry["spkts"] + entry["dpkts"] == 0


@compiled
def _remember(entry: Row, flow: Row) -> None:
    entry["start"], entry["end"] = flow["start"], flow["end"]
    entry["spkts"], entry["sbytes"] = flow["spkts"], flow["sbytes"]
    entry["dpkts"], entry["dbytes"] = flow["dpkts"], flow["dbytes"]


@compiled
def _subtract_earlier(entry: Row, flow: Row) -> None:
    spkts, sbytes, dpkts, dbytes = entry["spkts"], entry["sbytes"], entry["dpkts"], entry["dbytes"]
    until, is_new = entry["end"], _is_new(entry)
    has_shrunk = flow["spkts"] < spkts or flow["dpkts"] < dpkts
    if has_shrunk and flow["end"] <= until:
        # A later total overtook it.
        flow["spkts"] = flow["dpkts"] = 0
        return
    _remember(entry, flow)
    if is_new or has_shrunk:
        return
    flow["spkts"], flow["sbytes"] = flow["spkts"] - spkts, max(0, flow["sbytes"] - sbytes)
    flow["dpkts"], flow["dbytes"] = flow["dpkts"] - dpkts, max(0, flow["dbytes"] - dbytes)
    flow["start"] = min(max(flow["start"], until), flow["end"])
    flow["traits"] |= Trait.CONTINUES


@compiled
def _is_from_other_side(entry: Row, flow: Row, direction: int) -> bool:
    """Ingress or egress, whichever reports a stretch of time first is believed for it."""
    if not _is_new(entry):
        if direction == entry["direction"]:
            if flow["end"] <= entry["other_until"]:
                return True
            entry["start"], entry["end"] = min(entry["start"], flow["start"]), max(entry["end"], flow["end"])
            return False
        if flow["start"] <= entry["end"] + _SAME_TIME and flow["end"] >= entry["start"] - _SAME_TIME:
            return True
        entry["other_until"] = min(entry["end"] + _SAME_TIME, flow["start"] - 1)
    _remember(entry, flow)
    entry["direction"] = direction
    return False


@compiled
def _is_same_again(entry: Row, flow: Row) -> bool:
    """Where records name interfaces but no direction, only equal counts at the same time show it."""
    same_counts = entry["spkts"] == flow["spkts"] and entry["dpkts"] == flow["dpkts"]
    apart = max(abs(entry["start"] - flow["start"]), abs(entry["end"] - flow["end"]))
    if same_counts and apart <= _SAME_TIME // 10:
        return True
    _remember(entry, flow)
    return False
