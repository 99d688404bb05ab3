import numpy as np
import pytest

from detector.kernels.layouts import WINDOW
from detector.kernels.tables import USED
from detector.table import Store

ROWS = 10_000


def filled(expiries):
    rows = np.zeros(len(expiries), WINDOW)
    rows["key"] = rows["flows"] = np.arange(len(rows)) + 1
    rows["expires"] = expiries
    store = Store(WINDOW, 2 * ROWS)
    store.put(rows, 0)
    return store, rows


@pytest.mark.parametrize("now", [0, 1, 50, 90, 100])
def test_a_rebuild_keeps_the_live_rows_in_order_and_blanks_the_rest(now):
    store, rows = filled(np.random.default_rng(0).integers(1, 101, ROWS))
    store.rebuild(now)
    live = rows[rows["expires"] > now]
    assert store.rows.tobytes() == rows.take(live["key"] - 1).tobytes()
    assert not store.table.rows[store.table.counts[USED] :].view(np.uint8).any()
    assert sorted(store.table.slots[store.table.slots > 0]) == list(range(1, len(live) + 1))


def test_a_table_that_empties_little_by_little_hands_its_memory_back():
    store, _ = filled(np.arange(ROWS) + 1)
    before = store.table.rows.nbytes
    for now in range(0, ROWS, 100):
        store.rebuild(now)
    assert store.table.rows.nbytes < before / 20
