"""Tells the user why the first run is slow, and a service whether this is one."""

import os
from collections.abc import Callable
from typing import Any

from numba.core import event

_COMPILING = "First run: compiling what this input needs. It takes about two minutes"
NOTICE = f"{_COMPILING}, and the result is kept."
NOT_KEPT = f"{_COMPILING}, at every start: set NUMBA_CACHE_DIR to a writable folder to keep the result."


class _NotCachedError(Exception):
    pass


class _OnCompilation(event.Listener):
    """`react` is told whether the result can be kept."""

    def __init__(self, react: Callable[[bool], object]) -> None:
        self._pending = [react]

    def on_start(self, compilation: Any) -> None:
        if self._pending:
            self._pending.pop()(os.access(compilation.data["dispatcher"].stats.cache_path or "", os.W_OK))

    def on_end(self, _: object) -> None:
        """Numba requires it."""


def announce_compilation(say: Callable[[str], object]) -> None:
    """`say` gets one line if Numba has to compile anything, and none if all is in its cache."""
    event.register("numba:compile", _OnCompilation(lambda kept: say(NOTICE if kept else NOT_KEPT)))


def load_kernels(call_kernels: Callable[[], object]) -> bool:
    """False, and nothing compiled, if one is missing from a cache that another process could fill."""

    def refuse(can_be_kept: bool) -> None:
        if can_be_kept:
            raise _NotCachedError

    try:
        with event.install_listener("numba:compile", _OnCompilation(refuse)):
            call_kernels()
    except _NotCachedError:
        return False
    return True
