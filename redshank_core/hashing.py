"""The hash step that compiled tables share."""

import numpy as np

from redshank_core.jit import compiled

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@compiled
def mix(state: int | np.uint64, value: int | np.uint64) -> np.uint64:
    product = (np.uint64(state) ^ np.uint64(value)) * _ODD
    return (product ^ (product >> _HALF)) * _ODD


@compiled
def slot_of(state: np.uint64, size: int) -> int:
    """An index below `size`, from the hash's best bits."""
    return np.int64((state >> _HALF) * np.uint64(size) >> _HALF)  # type: ignore[return-value]
