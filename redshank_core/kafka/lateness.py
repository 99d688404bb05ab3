"""Flows that come after their segment's clock has passed them."""

import numpy as np

from redshank_core.flows import SECOND


def bring_forward(flows: np.ndarray, second: int) -> int:
    """Release none before `second`, in place. `start` and `end` stay true. Returns how many were late."""
    late = flows[: np.searchsorted(flows["released"], second)]
    late["clock_shift"] += (second - late["released"]) * SECOND
    late["released"] = second
    return len(late)
