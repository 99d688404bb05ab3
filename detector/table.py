"""The Python side of a kernel table: growing it, bounding it and saving it."""

import secrets

import numpy as np

from detector.kernels.tables import ROOM, SALT, USED, Table, fill_slots
from redshank_core.errors import InputError
from redshank_core.flows import concat
from redshank_core.state import State

# No flow adds more rows than this to one table.
_ROWS_PER_FLOW = 8


class Store:
    """At most `limit` live rows and a quarter more, in arrays that are no larger than they need to be.

    Rows are evicted after a fixed number of additions, so the arrays' size never changes a result.
    """

    def __init__(self, layout: np.dtype, limit: int) -> None:
        self._layout, self._limit = layout, limit
        self.evicted = 0
        self._additions_left = limit // 4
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
        self._install(self.rows.take(kept))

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
        if rows.dtype != self._layout or rows.ndim != 1:
            raise InputError("the saved detector state has rows that this release does not know")
        self._additions_left = int(state["additions_left"])
        self._install(rows)

    def _added(self) -> int:
        return int(self.table.counts[USED]) - self._installed

    def _install(self, rows: np.ndarray) -> None:
        count = self._installed = len(rows)
        room = max(1, min(max(count, 4096 // self._layout.itemsize), self._additions_left))
        capacity = count + room + _ROWS_PER_FLOW
        table = Table(
            np.zeros(1 << (2 * capacity).bit_length(), np.int32),
            np.zeros(capacity, self._layout),
            np.zeros(3, np.int64),
        )
        raw = f"V{self._layout.itemsize}"
        table.rows.view(raw)[:count] = rows.view(raw)
        table.counts[[USED, ROOM, SALT]] = count, room, secrets.randbits(62)
        if count:
            fill_slots(table.slots, rows["key"].copy(), table.counts[SALT])
        self.table = table
