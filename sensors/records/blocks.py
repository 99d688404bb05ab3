"""Batches of one size, so that nothing depends on where the input was cut."""

from collections.abc import Iterator

import numpy as np

from redshank_core.flows import concat


def in_blocks(batches: Iterator[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Only the last is shorter."""
    parts, count = [], 0
    for batch in filter(len, batches):
        parts.append(batch)
        count += len(batch)
        if count >= size:
            rows, count = concat(parts) if len(parts) > 1 else batch, count % size
            yield from (rows[at : at + size] for at in range(0, len(rows) - count, size))
            parts = [rows[len(rows) - count :].copy()] if count else []
    if parts:
        yield concat(parts)
