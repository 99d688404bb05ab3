"""What the counters share: a table, and keys that are made of columns."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from detector.engine.slots import join_keys
from detector.engine.table import Table, run

# One column, or several whose values together are the key.
By = np.ndarray | tuple[np.ndarray | int, ...]
Amount = np.ndarray | float


class Rows(Protocol):
    """Flows, as much as a counter knows of them."""

    views: np.ndarray
    index: np.ndarray
    at: np.ndarray


class Counter:
    """A `lasting` counter holds what was learnt: it outlives the input, and is saved with the baselines."""

    def __init__(self, layout: np.dtype, seconds: float, limit: int, lasting: bool) -> None:
        if not seconds >= 1:
            raise ValueError("a counter's time is at least one second")
        self.table, self.lasting = Table(layout, limit), lasting
        self._now = 0

    def run(self, kernel: Callable[..., int], flows: Rows, *arguments: Any) -> None:
        if not len(flows.index):
            return
        # A second pass would find the table as it was at the batch's end, wherever that was cut.
        nows = flows.views["now"]
        if nows[flows.index[0]] < self._now:
            raise ValueError("a counter takes flows in order, once for each batch; use one for each purpose")
        self._now = nows[flows.index[-1]]
        run(kernel, [self.table], flows.views, flows.index, *arguments)

    def is_idle(self, writes: np.ndarray) -> bool:
        """There is nothing to read and nothing to write, as with most counters most of the time."""
        return not (self.table.used or np.count_nonzero(writes))


def counters_of(owner: object) -> Iterator[tuple[str, Counter]]:
    """Those among its attributes, and theirs."""
    for name, value in vars(owner).items():
        if isinstance(value, Counter):
            yield name, value
        elif isinstance(value, Composite):
            yield from ((f"{name}.{inner}", counter) for inner, counter in counters_of(value))


class Composite:
    """A counter that is made of others."""


def key(*columns: np.ndarray | int) -> np.ndarray:
    """One column of whole numbers that stands for these together. The first must be a column."""
    size = len(columns[0])  # type: ignore[arg-type]
    keys = column(columns[0], size, np.int64)
    for other in columns[1:]:
        left, keys = keys, np.empty(size, np.int64)
        join_keys(left, column(other, size, np.int64), keys)
    return keys


def keys_of(by: By) -> np.ndarray:
    return key(*by) if isinstance(by, tuple) else key(by)


def column(values: Any, size: int, dtype: type) -> np.ndarray:
    """Always the same kind of array, as any other would have a kernel compiled again."""
    if not isinstance(values, np.ndarray):
        filled: np.ndarray = np.empty(size, dtype)
        filled.fill(values)
        return filled
    if values.shape != (size,):
        raise ValueError(f"a column of shape {values.shape} was given for {size} flows")
    return np.ascontiguousarray(values, dtype) if values.flags.writeable else values.astype(dtype)
