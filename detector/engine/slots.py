"""The compiled side of a table: finding and adding rows that expire. `table.Table` makes room for them."""

from typing import NamedTuple

import numpy as np

from redshank_core import hashing
from redshank_core.jit import compiled, kernel

# Constants that kernels pass on are NumPy integers: Numba compiles a callee again for each plain one.
Whole = int | np.signedinteger

# Every table's rows begin so. `born` and `seen` are the first and the latest use.
ROW = "key born seen expires "
# Places in `Slots.counts`. ROOM is how many rows may be added before Python must look at the table.
USED, ROOM, SALT = 0, 1, 2
_SEED = np.uint64(0x5851F42D4C957F2D)


class Slots(NamedTuple):
    slots: np.ndarray  # a row's number plus 1, or 0; never more than half full
    rows: np.ndarray
    counts: np.ndarray


@compiled
def key_of(left: Whole, right: Whole) -> int:
    """A signed key whose bits are all good, as slots, filters and sketches each take different ones."""
    value = hashing.mix(hashing.mix(_SEED, np.uint64(left)), np.uint64(right))
    return np.int64(value ^ (value >> np.uint64(32)))  # type: ignore[return-value]


@compiled
def _slot(table: Slots, key: Whole) -> int:
    mask = len(table.slots) - 1
    # The salt keeps a sender from choosing addresses that pile up in one place.
    slot = key_of(key, table.counts[SALT]) & mask
    while table.slots[slot] and table.rows[table.slots[slot] - 1].key != key:
        slot = (slot + 1) & mask
    return slot


@compiled
def find(table: Slots, key: Whole, now: int) -> int:
    """The number of the live row with this key, or -1."""
    number = table.slots[_slot(table, key)] - 1
    return number if number >= 0 and table.rows[number].expires > now else -1


@compiled
def touch(table: Slots, key: Whole, now: int, expires: Whole) -> int:
    """The number of the row with this key, which is all zeros if it is new."""
    slot = _slot(table, key)
    number = table.slots[slot] - 1
    if number < 0 or table.rows[number].expires <= now:
        number = table.counts[USED]
        table.counts[USED] += 1
        table.counts[ROOM] -= 1
        table.slots[slot] = number + 1
        table.rows[number].key = key
        table.rows[number].born = now
    row = table.rows[number]
    row.seen = now
    row.expires = max(row.expires, expires)
    return number


@compiled
def is_full(table: Slots) -> bool:
    """The kernel must return, so that Python can make room."""
    return table.counts[ROOM] <= 0


@kernel
def fill_slots(slots: np.ndarray, keys: np.ndarray, salt: int) -> None:
    """Index rows whose keys all differ."""
    mask = len(slots) - 1
    for number in range(len(keys)):
        slot = key_of(keys[number], salt) & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = number + 1


@kernel
def join_keys(left: np.ndarray, right: np.ndarray, keys: np.ndarray) -> None:
    for n in range(len(keys)):
        keys[n] = key_of(left[n], right[n])
