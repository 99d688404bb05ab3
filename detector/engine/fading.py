"""A leaky counter: a sum that fades with time."""

import math

import numpy as np

from detector.engine.counter import Amount, By, Counter, Rows, column, keys_of
from detector.engine.slots import ROW, Slots, find, is_full, touch
from detector.flow_layout import record
from redshank_core.jit import Row, compiled, kernel

_COUNT = record(
    i8=ROW + "packets first_ns sender", f8="level at since", i4="flows opened changes", flags="over"
)
_RESULT = record(i8="packets first_ns", f8="level since", i4="flows opened", flags="over crowd")


class Count:
    """For each flow, with that flow counted."""

    def __init__(self, results: np.ndarray) -> None:
        self.results = results
        self.level: np.ndarray = results["level"]
        # From when the level reaches the threshold until it has fallen to a tenth of it.
        self.over: np.ndarray = results["over"].copy()
        # When the flows that make up the level began.
        self.since: np.ndarray = results["since"]


class FadingCount(Counter):
    """An amount fades by 1/e every `seconds`. So a steady rate reaches `rate * seconds`."""

    def __init__(self, seconds: float, *, limit: int = 65_536, lasting: bool = False) -> None:
        super().__init__(_COUNT, seconds, limit, lasting)
        self.seconds = float(seconds)

    def add(
        self,
        flows: Rows,
        *,
        by: By,
        amount: Amount = 1.0,
        threshold: Amount = math.inf,
        at_end: np.ndarray | bool = False,
    ) -> Count:
        """An amount of 0 only reads. It is counted at the flow's start, or `at_end`."""
        size = len(flows.index)
        results = np.zeros(size, _RESULT)
        amounts, thresholds = (column(each, size, np.float64) for each in (amount, threshold))
        columns = (keys_of(by), amounts, thresholds, column(at_end, size, np.bool_))
        self.run(_add, flows, *columns, self.seconds, results)
        return Count(results)


@kernel
def _add(
    table: Slots,
    views: np.ndarray,
    index: np.ndarray,
    first: int,
    keys: np.ndarray,
    amounts: np.ndarray,
    thresholds: np.ndarray,
    at_end: np.ndarray,
    seconds: float,
    results: np.ndarray,
) -> int:
    for n in range(first, len(index)):
        view, result, amount = views[index[n]], results[n], amounts[n]
        at = view.until if at_end[n] else view.at
        result.since = at
        if amount <= 0:
            number = find(table, keys[n], view.now)
            if number < 0:
                continue
        else:
            number = touch(table, keys[n], view.now, view.now + np.int64(6 * seconds) + 1)
        count = table.rows[number]
        if amount == 0:
            result.level = count.level * math.exp(min(count.at - at, 0.0) / seconds)
            result.since = count.since
            continue
        _count(count, view, at, amount, seconds, thresholds[n])
        result.level, result.since, result.over = count.level, count.since, count.over and amount > 0
        if result.over:
            _hand_over(count, view, result)
        if is_full(table):
            return n + 1
    return len(index)


@compiled
def _count(count: Row, view: Row, at: float, amount: float, seconds: float, threshold: float) -> None:
    """The level does not depend on the order of the flows."""
    if at > count.at:
        count.level *= math.exp((count.at - at) / seconds)
        count.at = at
    elif at < count.at:
        amount *= math.exp((at - count.at) / seconds)
    count.over &= count.level >= threshold / 10
    # The trickle before an attack is not part of it.
    stale = count.at - count.since > 6 * seconds and count.level < threshold / 4 < math.inf
    if count.level < 0.01 or stale:
        count.flows, count.since = 0, at
    if count.flows == 0:
        count.opened = count.packets = count.changes = 0
        count.first_ns = view.start_ns
    count.level = max(count.level + amount, 0.0)
    count.first_ns, count.since = min(count.first_ns, view.start_ns), min(count.since, view.at)
    count.changes += count.flows > 0 and count.sender != view.sender
    count.flows += 1
    count.opened += view.fresh
    count.packets += view.packets
    count.sender = view.sender
    count.over |= count.level >= threshold


@compiled
def _hand_over(count: Row, view: Row, result: Row) -> None:
    """The flows that raised the level before this one, each only once."""
    result.flows, result.opened = count.flows - 1, count.opened - view.fresh
    result.packets, result.first_ns = count.packets - view.packets, count.first_ns
    result.crowd = count.changes * 4 > count.flows
    count.flows = 0
