"""The Python side of a kernel table: growing it, bounding it and saving it."""

import secrets

import numpy as np

from detector.kernels.tables import ROOM, SALT, USED, Table, fill_slots
from redshank_core.errors import InputError
from redshank_core.flows import concat
from redshank_core.record_arrays import convert_records
from redshank_core.state import State

# No flow adds more rows than this to one table.
_ROWS_PER_FLOW = 8
# From this size on, an array is made for the table's limit. Its pages cost nothing until they are written.
_RESERVE_FROM_BYTES = 2**20
_ROWS_PER_MOVE = 1024


class Store:
    """At most `limit` live rows and a quarter more, in no more memory than they need.

    Rows are evicted after a fixed number of additions, so the arrays' size never changes a result.
    """

    def __init__(self, layout: np.dtype, limit: int) -> None:
        self._layout, self._limit = layout, limit
        self.evicted = 0
        self._additions_left = limit // 4
        self._written = 0
        self._install(np.zeros(0, layout))

    @property
    def rows(self) -> np.ndarray:
        """Expired ones too."""
        return self.table.rows[: self.table.counts[USED]]

    def live(self, now: int) -> np.ndarray:
        """The numbers of the rows that have not expired."""
        return np.flatnonzero(self.rows["expires"] > now)

    def get(self, key: int, now: int) -> np.void | None:
        """A view of the row, good until the table is next rebuilt."""
        (found,) = np.nonzero((self.rows["key"] == key) & (self.rows["expires"] > now))
        return self.rows[found[0]] if len(found) else None

    def make_room(self, now: int) -> None:
        if self.table.counts[ROOM] <= 0:
            self.rebuild(now)

    def rebuild(self, now: int) -> None:
        self._additions_left -= self._added()
        kept = self.live(now)
        if self._additions_left <= 0:
            self._additions_left = self._limit // 4
            if len(kept) > self._limit:
                self.evicted += len(kept) - self._limit
                # What has been in use for longest stays, and a forged address is used once.
                lifetimes = self.rows["seen"][kept] - self.rows["born"][kept]
                kept = np.sort(kept[np.argsort(-lifetimes, kind="stable")[: self._limit]])
        self._written = max(self._written, len(self.rows))
        # Only a new array hands memory back, but its pages are slow to get.
        if len(self.table.rows) < self._needed(len(kept)) or len(kept) < self._written // 4:
            self._install(self.rows.take(kept))
        else:
            self._close_gaps(kept)
            self._index(self.table.rows, len(kept))

    def put(self, rows: np.ndarray, now: int) -> None:
        """Add rows from Python, in place of any with their keys."""
        self.rebuild(now)
        self._install(concat([self.rows[~np.isin(self.rows["key"], rows["key"])], rows]))

    def clear(self) -> None:
        self._additions_left = self._limit // 4
        self._install(np.zeros(0, self._layout))

    def snapshot(self, now: int) -> State:
        kept = self.live(now)
        rows = self.rows.take(kept) if len(kept) else None
        return {"rows": rows, "additions_left": self._additions_left - self._added()}

    def restore(self, state: State) -> None:
        rows = np.zeros(0, self._layout) if state["rows"] is None else state["rows"]
        if rows.dtype.names != self._layout.names or rows.ndim != 1:
            raise InputError("the saved detector state has rows that this release does not know")
        self._additions_left = int(state["additions_left"])
        self._install(convert_records(rows, self._layout))

    def _added(self) -> int:
        return int(self.table.counts[USED]) - self._installed

    def _room(self, count: int) -> int:
        return max(1, min(max(count, 4096 // self._layout.itemsize), self._additions_left))

    def _needed(self, count: int) -> int:
        return count + self._room(count) + _ROWS_PER_FLOW

    def _close_gaps(self, kept: np.ndarray) -> None:
        rows = self.rows.view(f"V{self._layout.itemsize}")
        in_place = np.count_nonzero(kept == np.arange(len(kept)))
        for at in range(in_place, len(kept), _ROWS_PER_MOVE):
            part = kept[at : at + _ROWS_PER_MOVE]
            rows[at : at + len(part)] = rows.take(part)
        rows[len(kept) :].view(np.uint8)[:] = 0

    def _install(self, rows: np.ndarray) -> None:
        capacity = self._needed(len(rows))
        if capacity * self._layout.itemsize >= _RESERVE_FROM_BYTES:
            capacity = max(capacity, self._limit * 3 // 2 + _ROWS_PER_FLOW)
        array, raw = np.zeros(capacity, self._layout), f"V{self._layout.itemsize}"
        array.view(raw)[: len(rows)] = rows.view(raw)
        self._written = len(rows)
        self._index(array, len(rows))

    def _index(self, array: np.ndarray, count: int) -> None:
        """The array's first `count` rows are in use, and the rest are zeros."""
        self._installed = count
        slots = np.zeros(1 << (2 * self._needed(count)).bit_length(), np.int32)
        counts = np.zeros(3, np.int64)
        counts[[USED, ROOM, SALT]] = count, self._room(count), secrets.randbits(62)
        if count:
            fill_slots(slots, array["key"][:count].copy(), counts[SALT])
        self.table = Table(slots, array, counts)
