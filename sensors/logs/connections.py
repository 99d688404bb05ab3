"""Makes one flow of the rows that tell of one connection, so that no packet counts twice."""

from enum import IntEnum

import numpy as np

from redshank_core.flows import SECOND, Missing, Trait
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled, kernel
from redshank_core.state import State
from redshank_core.vocabulary import FlowState, Proto
from sensors.logs.servers import KnownServers
from sensors.records.normalise import LARGEST_COUNT, orient, serving_sources, tcp_states
from sensors.tally import Tally

# Until a row is released, this field holds its `Part`.
PART = "released"
REMEMBERED = 131_072
# A snapshot is written several times a second, so it has only so many connections of each of two kinds.
SAVED = 128
_WAYS = 8
_LARGEST_GAP = 5 * SECOND
# As in the meter, so that an endless stream is still told.
_LONGEST_RECORD = 60 * SECOND
# One log may have milliseconds where another has microseconds.
_SAME_START = SECOND // 1000
_TOTALS = np.dtype([("key", "u8"), ("end", "i8"), ("wanted_until", "i8"), ("counts", "i8", 6)])


class Part(IntEnum):
    WHOLE = 0
    # Counts from the connection's start. Another row with that start may repeat them, or go further.
    TOTALS = 1
    # Some packets from the middle of a stream. Other rows may have more of it.
    PIECE = 2


class Connections:
    """`join` is for rows that are held together, and `release` for those further apart."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._servers = KnownServers()
        self._released = np.zeros(REMEMBERED, _TOTALS)
        self._latest_keys = np.zeros(0, np.uint64)

    def note_latest(self, flows: np.ndarray) -> None:
        """For `snapshot`. The rows are in the log's own order."""
        latest = flows.take(np.flatnonzero(flows[PART] == Part.TOTALS)[-SAVED:])
        self._latest_keys = np.concatenate([self._latest_keys, _keys(latest)])[-SAVED:]

    def snapshot(self) -> State:
        """What has been told of the connections whose rows may go on: the last read, and the longest."""
        latest = np.empty(len(self._latest_keys), np.int64)
        _find_slots(self._released, self._latest_keys, latest)
        used = np.flatnonzero(self._released["wanted_until"])
        if len(used) > SAVED:
            used = used[np.argpartition(self._released["wanted_until"][used], -SAVED)[-SAVED:]]
        slots = np.union1d(latest, used)
        return {"latest_keys": self._latest_keys, "slots": slots, "totals": self._released[slots]}

    def restore(self, state: State) -> None:
        self._latest_keys = state["latest_keys"]
        self._released[state["slots"]] = state["totals"]

    def join(self, flows: np.ndarray) -> np.ndarray:
        """Changes rows in place, and returns the places of those that remain."""
        keys = _keys(flows)
        places = np.flatnonzero(flows[PART] != Part.WHOLE)
        _, groups, sizes = np.unique(keys[places], return_inverse=True, return_counts=True)
        places = places[sizes[groups] > 1]
        places = places[np.lexsort((flows["start"][places], keys[places]))]
        into = np.arange(len(flows))
        _join(flows, places, keys, into)
        remains = into == np.arange(len(flows))
        _settle(flows, np.unique(into[~remains]))
        self._servers.learn(flows)
        self._tally.flows -= len(flows) - int(remains.sum())
        return np.flatnonzero(remains)

    def release(self, flows: np.ndarray) -> np.ndarray:
        """Leaves of each row what no earlier flow has told."""
        is_new = np.ones(len(flows), bool)
        _subtract(flows, self._released, is_new)
        self._servers.orient(flows)
        self._tally.flows -= len(flows) - int(is_new.sum())
        return flows if is_new.all() else flows.take(np.flatnonzero(is_new))


def _keys(flows: np.ndarray) -> np.ndarray:
    keys = np.empty(len(flows), np.uint64)
    _find_keys(flows, keys)
    return keys


def _settle(flows: np.ndarray, places: np.ndarray) -> None:
    if len(places) == 0:
        return
    joined = flows.take(places)
    answered = (joined["spkts"] > 0) & (joined["dpkts"] > 0)
    by_flags = np.where(joined["missing"] & Missing.TCP_FLAGS.value, joined["state"], tcp_states(joined))
    by_answer = np.where(answered, FlowState.CON, FlowState.INT)
    joined["state"] = np.where(joined["proto"] == Proto.TCP, by_flags, by_answer)
    orient(joined, (joined[PART] == Part.PIECE) & serving_sources(joined))
    flows[places] = joined


@compiled
def _ends(flow: Row) -> tuple[np.uint64, np.uint64]:
    src = mix(mix(mix(1, flow["src_hi"]), flow["src_lo"]), flow["sport"])
    return src, mix(mix(mix(1, flow["dst_hi"]), flow["dst_lo"]), flow["dport"])


@compiled
def _key(flow: Row) -> np.uint64:
    """The same for both directions."""
    src, dst = _ends(flow)
    key = mix(mix(mix(min(src, dst), max(src, dst)), flow["proto"]), flow["vlan"])
    return mix(key, flow["start"] // _SAME_START + 1 if flow[PART] == Part.TOTALS else 0)


@kernel
def _find_keys(flows: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(flows)):
        keys[index] = _key(flows[index])


@kernel
def _join(flows: np.ndarray, places: np.ndarray, keys: np.ndarray, into: np.ndarray) -> None:
    """`places` are in order of key and start. `into` gets the row that each became part of."""
    first = -1
    for place in places:
        if first >= 0 and keys[place] == keys[first] and _belongs(flows[first], flows[place]):
            _absorb(flows[first], flows[place])
            into[place] = first
        else:
            first = place


@compiled
def _belongs(flow: Row, later: Row) -> bool:
    if flow[PART] == Part.TOTALS:
        return True
    if later["start"] > flow["end"] + _LARGEST_GAP:
        return False
    if later["end"] < flow["start"] + _LONGEST_RECORD:
        return True
    later["traits"] |= Trait.CONTINUES
    return False


@compiled
def _absorb(flow: Row, other: Row) -> None:
    same_way, adds = _ends(flow)[0] == _ends(other)[0], flow[PART] == Part.PIECE
    for which, count in enumerate(_counts(other, same_way)):
        own = _counts(flow, True)[which]
        _set_count(flow, which, min(own + count, LARGEST_COUNT) if adds else max(own, count))
    flow["src_flags"] |= other["src_flags"] if same_way else other["dst_flags"]
    flow["dst_flags"] |= other["dst_flags"] if same_way else other["src_flags"]
    flow["missing"] &= other["missing"] | ~Missing.TCP_FLAGS.value
    if other["traits"] & ~flow["traits"] & Trait.SERVICE_SEEN:
        flow["service"] = other["service"]
        flow["traits"] |= Trait.SERVICE_SEEN
    if other["end"] > flow["end"]:
        flow["end"], flow["state"] = other["end"], other["state"]


@kernel
def _subtract(flows: np.ndarray, released: np.ndarray, is_new: np.ndarray) -> None:
    for index in range(len(flows)):
        flow = flows[index]
        if flow[PART] != Part.TOTALS:
            continue
        key, (src, dst) = _key(flow), _ends(flow)
        totals = released[_slot(released, key)]
        start, end = flow["start"], flow["end"]
        if totals["key"] == key:
            flow["start"] = min(totals["end"], end)
            flow["traits"] |= Trait.CONTINUES
        else:
            totals["key"], totals["end"], totals["wanted_until"] = key, 0, 0
            for which in range(6):
                totals["counts"][which] = 0
        for which, count in enumerate(_counts(flow, True)):
            place = which ^ (src > dst)
            _set_count(flow, which, max(count - totals["counts"][place], 0))
            totals["counts"][place] = max(totals["counts"][place], count)
        is_new[index] = totals["end"] == 0 or flow["spkts"] + flow["dpkts"] > 0
        totals["end"] = max(totals["end"], end, 1)
        # The longer a connection has lasted, the later its next row may come.
        totals["wanted_until"] = max(totals["wanted_until"], end // SECOND + (end - start) // SECOND * 8)


@kernel
def _find_slots(released: np.ndarray, keys: np.ndarray, slots: np.ndarray) -> None:
    for index in range(len(keys)):
        slots[index] = _slot(released, keys[index])


@compiled
def _slot(released: np.ndarray, key: np.uint64) -> int:
    """Its own, or the one that is least needed."""
    best = first = slot_of(key, len(released) - _WAYS)
    for slot in range(first, first + _WAYS):
        if released[slot]["key"] == key:
            return slot
        if released[slot]["wanted_until"] < released[best]["wanted_until"]:
            best = slot
    return best


@compiled
def _counts(flow: Row, same_way: bool) -> tuple[int, ...]:
    """Each count is next to that of the other direction."""
    if same_way:
        return (
            flow["spkts"],
            flow["dpkts"],
            flow["sbytes"],
            flow["dbytes"],
            flow["src_payload"],
            flow["dst_payload"],
        )
    return (
        flow["dpkts"],
        flow["spkts"],
        flow["dbytes"],
        flow["sbytes"],
        flow["dst_payload"],
        flow["src_payload"],
    )


@compiled
def _set_count(flow: Row, which: int, count: int) -> None:
    if which == 0:
        flow["spkts"] = count
    elif which == 1:
        flow["dpkts"] = count
    elif which == 2:
        flow["sbytes"] = count
    elif which == 3:
        flow["dbytes"] = count
    elif which == 4:
        flow["src_payload"] = count
    else:
        flow["dst_payload"] = count
