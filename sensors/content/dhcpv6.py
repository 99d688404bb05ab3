"""Not read yet."""

import numpy as np

from redshank_core.jit import outlined
from sensors.content.layout import Reading


@outlined
def recognise(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return 0


@outlined
def read(data: np.ndarray, at: int, end: int, reading: Reading) -> int:
    return end
