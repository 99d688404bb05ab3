"""Flows that come after their segment's clock has passed them."""

import numpy as np

from redshank_core.flows import SECOND

# The detector cannot judge what lies years before a segment's start.
_OLDEST_SECONDS = 28 * 86_400


def bring_forward(flows: np.ndarray, second: int, clock_error: int = 0) -> int:
    """Release none before `second`, in place. Returns how many were late.

    They keep their distance in time from each other, or a backlog would look like a flood. Only the seconds
    by which their sensor's clock is behind are added to it.
    """
    late = flows[: np.searchsorted(flows["released"], second)]
    age = second - late["released"]
    late["clock_shift"] += (age - np.maximum(age - clock_error, 0) % _OLDEST_SECONDS) * SECOND
    late["released"] = second
    return len(late)
