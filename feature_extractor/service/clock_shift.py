"""Moves a sensor whose clock was set back onto its segment's clock, which never goes back."""

import numpy as np

from redshank_core.flows import SECOND

# A live sensor tells the time every second, so a jump of this size is no mere pause.
_SMALLEST_STEP_SECONDS = 30


def shift_flows(flows: np.ndarray, shift: int, since: int, watermark: int) -> int:
    """In place. `since` and `watermark` are the sensor's own times before and after these flows.

    Returns the shift from now on. A clock that is put right jumps forward, and that comes off the shift.
    """
    seconds = np.maximum.accumulate(np.concatenate([[since], flows["released"], [watermark]]))
    gaps = np.diff(seconds)
    is_step = gaps > max(shift // 2, _SMALLEST_STEP_SECONDS)
    shifts = np.maximum(shift - np.cumsum(np.where(is_step, gaps - 1, 0)), 0)
    flows["released"] += shifts[:-1]
    flows["clock_shift"] += shifts[:-1] * SECOND
    return int(shifts[-1])
