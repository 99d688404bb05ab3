"""Tells the user why the first run is slow."""

from collections.abc import Callable

from numba.core import event

NOTICE = "First run: compiling what this input needs. It takes up to a minute, and the result is kept."


class _FirstCompilation(event.Listener):
    def __init__(self, say: Callable[[str], object]) -> None:
        self._pending = [say]

    def on_start(self, _: object) -> None:
        if self._pending:
            self._pending.pop()(NOTICE)

    def on_end(self, _: object) -> None:
        """Numba requires it."""


def announce_compilation(say: Callable[[str], object]) -> None:
    """`say` gets one line if Numba has to compile anything, and none if all is in its cache."""
    event.register("numba:compile", _FirstCompilation(say))
