from collections.abc import Callable

import numba
import numpy as np
import pytest

from sensors.byte_layout import be16, be32, be48, be64, le16, le32

DATA = np.arange(240, 252, dtype=np.uint8)


@pytest.mark.parametrize(
    ("read", "size", "order"),
    [
        (be16, 2, "big"),
        (be32, 4, "big"),
        (be48, 6, "big"),
        (be64, 8, "big"),
        (le16, 2, "little"),
        (le32, 4, "little"),
    ],
)
def test_an_integer_is_read_anywhere_inside_the_buffer_and_nowhere_else(
    read: Callable, size: int, order: str
) -> None:
    call = numba.njit(lambda data, at: read(data, at))
    last = len(DATA) - size
    for at in range(last + 1):
        assert call(DATA, at) % 2**64 == int.from_bytes(DATA[at : at + size].tobytes(), order)
    for at in (-(2**63), -size, -1, last + 1, len(DATA), 2**63 - 1):
        with pytest.raises(IndexError):
            call(DATA, at)
