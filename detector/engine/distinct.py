"""How many different things a key has had lately."""

import numpy as np

from detector.engine.counter import Amount, By, Counter, Rows, column, keys_of
from detector.engine.slots import ROW, Slots, find, is_full, key_of, touch
from detector.flow_layout import record
from redshank_core.jit import Row, compiled, kernel

_WORDS = 8
# Two windows, this one and the one before, each with a Bloom filter of its items and their weight.
_COUNT = record(
    ("filters", "i8", 2 * _WORDS), i8=ROW, f8="began since", f4="current previous", flags="flipped"
)


class Distinct:
    """For each flow, with that flow counted."""

    def __init__(self, size: int) -> None:
        self.level = np.zeros(size)
        # When the key's first item came.
        self.since = np.zeros(size)
        # The flow's item was not among the recent ones.
        self.new = np.zeros(size, bool)


class DistinctCount(Counter):
    """Exact for a few dozen items within `seconds`. It runs short from a hundred, and stops at about 300.

    After `seconds` an item's weight fades, unless it comes again.
    """

    def __init__(self, seconds: float, *, limit: int = 32_768, lasting: bool = False) -> None:
        super().__init__(_COUNT, seconds, limit, lasting)
        self.seconds = float(seconds)

    def add(self, flows: Rows, *, by: By, item: By, weight: Amount = 1.0) -> Distinct:
        """A weight of 0 only reads."""
        size = len(flows.index)
        found, weights = Distinct(size), column(weight, size, np.float64)
        if self.is_idle(weights):
            found.since = flows.at
            return found
        columns = (keys_of(by), keys_of(item), weights)
        results = (found.level, found.since, found.new)
        self.run(_add, flows, *columns, self.seconds, *results)
        return found


@kernel
def _add(
    table: Slots,
    views: np.ndarray,
    index: np.ndarray,
    first: int,
    keys: np.ndarray,
    items: np.ndarray,
    weights: np.ndarray,
    seconds: float,
    levels: np.ndarray,
    since: np.ndarray,
    new: np.ndarray,
) -> int:
    for n in range(first, len(index)):
        view = views[index[n]]
        if weights[n] > 0:
            number = touch(table, keys[n], view.now, view.now + np.int64(2 * seconds))
        else:
            number = find(table, keys[n], view.now)
        since[n] = view.at
        if number < 0:
            continue
        count = table.rows[number]
        _advance(count, view.at, seconds)
        if weights[n] > 0:
            new[n] = _note(count, key_of(items[n], keys[n]), weights[n])
        overlap = 1 - max(view.at - count.began, 0.0) / seconds
        # In whole 1,024ths, so that rounding never leaves a sum of weights just under a whole number.
        levels[n] = np.ceil((count.current + count.previous * overlap) * 1024 - 0.25) / 1024
        since[n] = count.since
        if is_full(table):
            return n + 1
    return len(index)


@compiled
def _advance(count: Row, at: float, seconds: float) -> None:
    for _ in range(2):
        if at - count.began < seconds:
            return
        count.flipped = not count.flipped
        for word in range(_WORDS):
            count.filters[count.flipped * _WORDS + word] = 0
        count.previous, count.current = count.current, 0.0
        count.began += seconds
    count.began = count.since = at


@compiled
def _note(count: Row, item: int, weight: float) -> bool:
    here, before = count.flipped * _WORDS, (not count.flipped) * _WORDS
    in_this = in_last = True
    for n in range(4):
        word, bit = item >> (16 * n + 6) & (_WORDS - 1), 1 << (item >> (16 * n) & 63)
        in_this &= count.filters[here + word] & bit != 0
        in_last &= count.filters[before + word] & bit != 0
        count.filters[here + word] |= bit
    if not in_this:
        count.current += weight
        count.previous = max(count.previous - weight * in_last, 0.0)
    return not (in_this or in_last)
