"""What has been seen under a key: when first and last, how often, and with which values."""

import numpy as np

from detector.engine.counter import Amount, By, Counter, Rows, column, keys_of
from detector.engine.slots import ROW, Slots, find, is_full, touch
from detector.flow_layout import record
from redshank_core.jit import kernel

_HISTORY = record(i8=ROW + "count first_value value bits", f8="first last total")
_RESULT = record(i8="count first_value value bits", f8="first last total")


class Past:
    """For each flow, what came before it. For a key that is new, the times and values are the flow's own."""

    def __init__(self, results: np.ndarray) -> None:
        self.count: np.ndarray = results["count"]
        self.seen: np.ndarray = self.count > 0
        # The start of the first flow, and the end of the latest.
        self.first: np.ndarray = results["first"]
        self.last: np.ndarray = results["last"]
        # The first value, the latest one, and all of them joined by bitwise or.
        self.first_value: np.ndarray = results["first_value"]
        self.value: np.ndarray = results["value"]
        self.bits: np.ndarray = results["bits"]
        # The sum of the amounts.
        self.total: np.ndarray = results["total"]


class History(Counter):
    """A key is forgotten when nothing has been noted under it for `seconds`."""

    def __init__(self, seconds: float, *, limit: int = 65_536, lasting: bool = False) -> None:
        super().__init__(_HISTORY, seconds, limit, lasting)
        self.seconds = int(seconds)

    def add(
        self,
        flows: Rows,
        *,
        by: By,
        value: np.ndarray | int = 0,
        amount: Amount = 0.0,
        where: np.ndarray | bool = True,
    ) -> Past:
        """Flows outside `where` only read. `value` is a whole number, such as a port or a key."""
        size = len(flows.index)
        results, noted = np.zeros(size, _RESULT), column(where, size, np.bool_)
        if self.is_idle(noted):
            results["first"] = results["last"] = flows.at
            results["first_value"] = results["value"] = value
        else:
            columns = (keys_of(by), column(value, size, np.int64), column(amount, size, np.float64), noted)
            self.run(_add, flows, *columns, self.seconds, results)
        return Past(results)


@kernel
def _add(
    table: Slots,
    views: np.ndarray,
    index: np.ndarray,
    first: int,
    keys: np.ndarray,
    values: np.ndarray,
    amounts: np.ndarray,
    noted: np.ndarray,
    seconds: int,
    results: np.ndarray,
) -> int:
    for n in range(first, len(index)):
        view, past = views[index[n]], results[n]
        past.first = past.last = view.at
        past.first_value = past.value = values[n]
        if noted[n]:
            number = touch(table, keys[n], view.now, view.now + seconds)
        else:
            number = find(table, keys[n], view.now)
        if number < 0:
            continue
        row = table.rows[number]
        if row.count:
            past.count, past.first, past.last, past.total = row.count, row.first, row.last, row.total
            past.first_value, past.value, past.bits = row.first_value, row.value, row.bits
        if noted[n]:
            row.count += 1
            row.first, row.last = min(past.first, view.at), max(past.last, view.until)
            row.first_value, row.value = past.first_value, values[n]
            row.bits |= values[n]
            row.total += amounts[n]
            if is_full(table):
                return n + 1
    return len(index)
