"""The connection counts: how many neighbouring flows share a key with this one, itself included."""

import numpy as np

from feature_extractor.kernels.columns import At
from redshank_core.flows import SECOND
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled, kernel

LARGEST_COUNT = 100
NEIGHBOURS = 100
_SAME_SECOND = (At.ct_dst_ltm, At.ct_src_ltm, At.ct_src_dport_ltm, At.ct_dst_sport_ltm, At.ct_dst_src_ltm)
# The feature that each row of `counts` is. Unlike a flood's features, they fit the processor's cache.
COUNTED = (*_SAME_SECOND, At.ct_srv_src, At.ct_srv_dst)
_SERVICE_SRC, _SERVICE_DST = COUNTED.index(At.ct_srv_src), COUNTED.index(At.ct_srv_dst)


@compiled
def _addresses(flow: Row) -> tuple[np.uint64, np.uint64]:
    return mix(mix(1, flow["src_hi"]), flow["src_lo"]), mix(mix(2, flow["dst_hi"]), flow["dst_lo"])


@kernel
def count_same_second(
    flows: np.ndarray, seed: np.uint64, keys: np.ndarray, slots: np.ndarray, counts: np.ndarray
) -> None:
    """Among flows that were released together and ended in the same second.

    `keys` (5 by the flows) and `slots` (3 times the flows, by 2) are scratch space.
    """
    first = 0
    for index in range(len(flows)):
        flow = flows[index]
        src, dst = _addresses(flow)
        second = mix(seed, flow["end"] // SECOND)
        src, dst = mix(second, src), mix(second, dst)
        keys[0, index], keys[1, index] = dst, src
        keys[2, index], keys[3, index] = mix(src, flow["dport"]), mix(dst, flow["sport"])
        keys[4, index] = mix(mix(src, 0), dst)
        if index + 1 == len(flows) or flows[index + 1]["released"] != flow["released"]:
            for which in range(len(_SAME_SECOND)):
                _count_equal(keys[which, first : index + 1], slots, counts[which, first:])
            first = index + 1


@compiled
def _count_equal(keys: np.ndarray, slots: np.ndarray, counts: np.ndarray) -> None:
    """`slots` is an open hash table of (row that brought the key, count)."""
    size = 3 * len(keys)
    for slot in range(size):
        slots[slot, 1] = 0
    for index in range(len(keys)):
        slot = slot_of(keys[index], size)
        while slots[slot, 1] and keys[slots[slot, 0]] != keys[index]:
            slot = slot + 1 if slot + 1 < size else 0
        slots[slot, 0] = index
        slots[slot, 1] += 1
        counts[index] = slot
    for index in range(len(keys)):
        counts[index] = min(slots[counts[index], 1], LARGEST_COUNT)


@kernel
def count_same_service(flows: np.ndarray, recent: np.ndarray, seen: int, counts: np.ndarray) -> None:
    """Among the last 100 flows. `recent` is a ring of their two keys, and `seen` the flows so far."""
    sources, destinations = recent[0], recent[1]
    if len(sources) != NEIGHBOURS:  # lets the compiler drop the bounds checks, and compare four at a time
        raise ValueError("the ring has the wrong size")
    for index in range(len(flows)):
        src, dst = _addresses(flows[index])
        src, dst = mix(src, flows[index]["service"]), mix(dst, flows[index]["service"])
        sources[(seen + index) % NEIGHBOURS], destinations[(seen + index) % NEIGHBOURS] = src, dst
        counts[_SERVICE_SRC, index] = _occurrences(sources, src)
        counts[_SERVICE_DST, index] = _occurrences(destinations, dst)


@compiled
def _occurrences(keys: np.ndarray, wanted: np.uint64) -> int:
    count = 0
    for index in range(NEIGHBOURS):
        count += keys[index] == wanted
    return count
