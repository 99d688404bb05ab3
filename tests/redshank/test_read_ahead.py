import itertools
import threading

import pytest

from redshank import read_ahead


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(read_ahead.os, "sched_getaffinity", lambda _: {0, 1}, raising=False)


def test_items_come_in_order_from_another_thread_and_then_the_error():
    def source():
        yield from ((number, threading.current_thread()) for number in range(50))
        raise OSError("gone")

    taken = []
    with pytest.raises(OSError, match="gone"):
        taken.extend(read_ahead.read_ahead(source()))
    assert [number for number, _ in taken] == list(range(50))
    assert taken[0][1] is not threading.current_thread()


def test_the_reader_stays_close_and_ends_when_it_is_abandoned():
    counter = itertools.count()
    items = read_ahead.read_ahead(threading.current_thread() for _ in counter)
    reader = next(items)
    items.close()
    reader.join()
    assert next(counter) <= 3
