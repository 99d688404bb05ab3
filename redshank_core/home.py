"""The test for a home address, for compiled code. Python has `addresses.Networks.contains`."""

import numpy as np

from redshank_core.jit import compiled


@compiled
def is_home(home: np.ndarray, hi: int, lo: int) -> bool:
    """`home` is from `Networks.as_array`, and signed if the halves are."""
    inside = False
    for index in range(len(home)):
        inside |= (hi & home[index, 2] == home[index, 0]) & (lo & home[index, 3] == home[index, 1])
    return inside
