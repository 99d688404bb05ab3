"""Joins the two one-way records of a conversation."""

import numpy as np

from redshank_core.flows import SECOND, TcpFlag, Trait, concat
from redshank_core.vocabulary import Proto
from sensors.records.normalise import (
    SIDES,
    complete,
    no_rows,
    orient,
    pair_icmp_types,
    serving_sources,
    tcp_states,
)

# An exporter times each direction out by itself, so a record waits this long for the other one.
WAIT = 20 * SECOND
MAX_WAITING = 65_536
# The two directions overlap in time, or nearly.
_LARGEST_GAP = 5 * SECOND
_PAIRED_BY = ("src_hi", "src_lo", "sport", "dst_hi", "dst_lo", "dport", "proto", "start", "end", "spkts")
_SYN, _ACK = TcpFlag.SYN.value, TcpFlag.ACK.value


class Pairing:
    def __init__(self) -> None:
        self._waiting = no_rows()

    def add(self, records: np.ndarray, now: int) -> np.ndarray:
        """The flows that are whole, or have waited long enough. Call it without records too."""
        # While a record waits, `released` holds when it arrived.
        records["released"] = now
        orient(records, pair_icmp_types(records))
        rows = self._waiting = concat([self._waiting, records])
        first, second = _pairs(rows) if len(records) else (np.zeros(0, int),) * 2
        _join(rows, first, second)
        done = (rows["spkts"] > 0) & (rows["dpkts"] > 0) | (rows["released"] <= now - WAIT)
        done[: max(0, len(rows) - MAX_WAITING)] = True
        kept = np.ones(len(rows), bool)
        kept[second] = False
        self._waiting = rows[kept & ~done]
        return _settled(rows[kept & done])

    def finish(self) -> np.ndarray:
        rows, self._waiting = self._waiting, no_rows()
        return _settled(rows)


def _pairs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of records that belong together: the earlier, and the later."""
    one_way = np.flatnonzero((rows["spkts"] > 0) != (rows["dpkts"] > 0))
    # Only these columns are copied: in a flood the whole rows are 20 MB.
    columns = {name: rows[name][one_way] for name in _PAIRED_BY}
    src = np.stack([columns["src_hi"], columns["src_lo"], columns["sport"]])
    dst = np.stack([columns["dst_hi"], columns["dst_lo"], columns["dport"]])
    differing = (src != dst).argmax(axis=0)[None]
    descending = (np.take_along_axis(src, differing, 0) > np.take_along_axis(dst, differing, 0))[0]
    key = np.concatenate(
        [np.where(descending, dst, src), np.where(descending, src, dst), columns["proto"][None]]
    )
    order = np.lexsort((columns["start"], *key))
    direction = descending != (columns["spkts"] == 0)
    before, after = order[:-1], order[1:]
    matches = (key[:, before] == key[:, after]).all(axis=0) & (direction[before] != direction[after])
    matches &= columns["start"][after] <= columns["end"][before] + _LARGEST_GAP
    # In a run of matching neighbours, every other one is a pair.
    places = np.arange(len(matches))
    run_start = np.maximum.accumulate(np.where(matches, 0, places + 1))
    matches &= (places - run_start) % 2 == 0
    return one_way[before[matches]], one_way[after[matches]]


def _join(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    pair, other = rows[first], rows[second]
    # An ICMP reply was turned round already.
    opposite = other["spkts"] * pair["spkts"] > 0
    for ours, theirs in SIDES:
        if ours in ("spkts", "sbytes", "src_flags"):
            pair[ours] += np.where(opposite, other[theirs], other[ours])
            pair[theirs] += np.where(opposite, other[ours], other[theirs])
    pair["dst_mac"] = np.where(opposite & (other["src_mac"] > 0), other["src_mac"], pair["dst_mac"])
    pair["end"] = np.maximum(pair["end"], other["end"])
    # A shorter lead may be an error of the exporter's clock; then the ports decide if they can.
    leads = other["start"] - pair["start"] > SECOND
    spoke_first = leads & ((pair["proto"] != Proto.TCP) | (pair["src_flags"] & _SYN > 0))
    pair["traits"][spoke_first] |= Trait.ORIENTED.value
    rows[first] = pair


def _settled(flows: np.ndarray) -> np.ndarray:
    serves = serving_sources(flows)
    is_tcp, answered = flows["proto"] == Proto.TCP, flows["dpkts"] > 0
    # A record's flags are those of all its packets together, so only a side without ACK surely began.
    src_began, dst_began = (flows[side] & (_SYN | _ACK) == _SYN for side in ("src_flags", "dst_flags"))
    unsure = (flows["traits"] & Trait.ORIENTED.value == 0) & ~src_began
    orient(flows, dst_began | (unsure & serves & (is_tcp | answered)))
    flows["traits"][src_began | dst_began] |= Trait.ORIENTED.value
    ours, theirs = flows["src_flags"], flows["dst_flags"]
    both = ours | theirs
    flows["state"] = tcp_states(flows)
    flows["traits"][(ours & theirs & _ACK > 0) & (both & _SYN == 0)] |= Trait.CONTINUES.value
    complete(flows)
    return flows
