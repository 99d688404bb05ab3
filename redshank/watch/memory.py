"""Keeping a process that idles for months small. Elsewhere than on Linux with glibc, these do nothing."""

import ctypes
import os
from contextlib import suppress

_PR_SET_THP_DISABLE = 41


def spare_memory() -> None:
    """With huge pages, the first few flows would make megabytes of each large table resident."""
    # Arrow's own allocator would hold 12 MB for a few small buffers.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with suppress(AttributeError):
        ctypes.CDLL(None).prctl(_PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def return_free_memory() -> None:
    """What an attack or a checkpoint took, and the allocator would keep."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
