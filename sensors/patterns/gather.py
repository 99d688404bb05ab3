"""Puts the pieces of some places side by side, so that only the patterns for those places pass over them."""

import numpy as np

from redshank_core.jit import kernel
from sensors.byte_layout import copy_bytes


@kernel
def gather(text: np.ndarray, starts: np.ndarray, ends: np.ndarray, gathered: np.ndarray) -> int:
    """Returns how many bytes they are."""
    used = 0
    for index in range(len(starts)):
        copy_bytes(gathered, used, text, starts[index], ends[index] - starts[index])
        used += ends[index] - starts[index]
    return used
