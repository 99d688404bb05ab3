"""Integers and text in a byte buffer, for compiled code."""

from typing import Any

import numpy as np

from redshank_core.jit import compiled

# Numba keeps unsigned arithmetic unsigned, and makes a float of unsigned with signed.
_signed: Any = np.int64


def text(literal: bytes) -> np.ndarray:
    """A constant for `has` and `find`."""
    return np.frombuffer(literal, np.uint8)


def word(literal: bytes) -> int:
    """What `be32` gives for these four bytes."""
    return int.from_bytes(literal, "big")


@compiled
def byte(data: np.ndarray, at: int) -> int:
    # An unsigned index spares the test for counting from the end; a negative one fails the bounds check.
    return _signed(data[np.uint64(at)])


@compiled
def be16(data: np.ndarray, at: int) -> int:
    return byte(data, at) << 8 | byte(data, at + 1)


@compiled
def be32(data: np.ndarray, at: int) -> int:
    return be16(data, at) << 16 | be16(data, at + 2)


@compiled
def be48(data: np.ndarray, at: int) -> int:
    return be16(data, at) << 32 | be32(data, at + 2)


@compiled
def be64(data: np.ndarray, at: int) -> int:
    return be32(data, at) << 32 | be32(data, at + 4)


@compiled
def le16(data: np.ndarray, at: int) -> int:
    return byte(data, at + 1) << 8 | byte(data, at)


@compiled
def le32(data: np.ndarray, at: int) -> int:
    return le16(data, at + 2) << 16 | le16(data, at)


@compiled
def has(data: np.ndarray, at: int, end: int, wanted: np.ndarray) -> bool:
    if at + len(wanted) > end:
        return False
    matched = 0
    while matched < len(wanted) and byte(data, at + matched) == wanted[matched]:
        matched += 1
    return matched == len(wanted)


@compiled
def find(data: np.ndarray, at: int, end: int, wanted: np.ndarray) -> int:
    """The offset just past the first `wanted`, or -1."""
    for start in range(at, end - len(wanted) + 1):
        if byte(data, start) == wanted[0] and has(data, start, end, wanted):
            return start + len(wanted)
    return -1
