"""Lets a second core read while the first scores. The compiled stages run without the interpreter's lock."""

import os
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
_SIGNAL_SECONDS = 0.5


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, and the same error if there is one. At most two wait."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return _from_thread(items) if cores > 1 else items


def _from_thread(items: Iterator[Item]) -> Iterator[Item]:
    # An item in a tuple, or what ended the items.
    handed: queue.Queue[tuple[Item] | BaseException] = queue.Queue(maxsize=1)
    abandoned = threading.Event()

    def produce() -> None:
        message: tuple[Item] | BaseException | None = None
        while not isinstance(message, BaseException) and not abandoned.is_set():
            try:
                message = (next(items),)
            except BaseException as ending:
                message = ending
            handed.put(message)

    # A daemon, because it may be waiting on a pipe that never ends.
    threading.Thread(target=produce, daemon=True).start()
    try:
        while isinstance(message := _next_of(handed), tuple):
            yield message[0]
        if not isinstance(message, StopIteration):
            raise message
    finally:
        abandoned.set()
        if handed.full():
            handed.get()


def _next_of(handed: queue.Queue[Item]) -> Item:
    """A signal that reaches another thread does not end this one's wait, so it wakes to look."""
    while True:
        with suppress(queue.Empty):
            return handed.get(timeout=_SIGNAL_SECONDS)
