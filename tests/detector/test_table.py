import numpy as np
import pytest

from detector.engine.slots import ROW, USED
from detector.engine.table import Table
from detector.flow_layout import record

ROWS = 10_000
WINDOW = record(i8=ROW + "flows", f8="level")


def filled(expiries):
    rows = np.zeros(len(expiries), WINDOW)
    rows["key"] = rows["flows"] = np.arange(len(rows)) + 1
    rows["expires"] = expiries
    table = Table(WINDOW, 2 * ROWS)
    table.put(rows["key"], 0, flows=rows["flows"], expires=expiries)
    return table, rows


@pytest.mark.parametrize("now", [0, 1, 50, 90, 100])
def test_a_rebuild_keeps_the_live_rows_in_order_and_blanks_the_rest(now):
    table, rows = filled(np.random.default_rng(0).integers(1, 101, ROWS))
    table.rebuild(now)
    live = rows[rows["expires"] > now]
    assert table.rows.tobytes() == rows.take(live["key"] - 1).tobytes()
    assert not table.slots.rows[table.slots.counts[USED] :].view(np.uint8).any()
    assert sorted(table.slots.slots[table.slots.slots > 0]) == list(range(1, len(live) + 1))


def test_a_table_that_empties_little_by_little_hands_its_memory_back():
    table, _ = filled(np.arange(ROWS) + 1)
    before = table.slots.rows.nbytes
    for now in range(0, ROWS, 100):
        table.rebuild(now)
    assert table.slots.rows.nbytes < before / 20
