"""Rows that wait on disk."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from redshank_core.compression import zstd
from redshank_core.errors import InputError

_BLOCK_ROWS = 2048
_SIZE_BYTES = 4


class Spill:
    """One temporary file without a name, for any number of runs. It is made when the first is kept."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def keep(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Takes all the rows now, and gives them back as they are asked for."""
        try:
            file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            start, dtype = file.tell(), None
            for rows in batches:
                dtype = rows.dtype
                for at in range(0, len(rows), _BLOCK_ROWS):
                    block = zstd.compress(rows[at : at + _BLOCK_ROWS].tobytes(), level=1)
                    file.write(len(block).to_bytes(_SIZE_BYTES) + block)
            file.flush()
        except OSError as error:
            raise no_room(error) from error
        return _read(file, start, file.tell(), dtype)

    def close(self) -> None:
        if self._file:
            self._file.close()


def no_room(error: OSError) -> InputError:
    return InputError(f"cannot merge in a temporary file: {error.strerror}; set TMPDIR to a folder with room")


def _read(file: IO[bytes], at: int, end: int, dtype: np.dtype | None) -> Iterator[np.ndarray]:
    while at < end:
        size = int.from_bytes(os.pread(file.fileno(), _SIZE_BYTES, at))
        yield np.frombuffer(
            bytearray(zstd.decompress(os.pread(file.fileno(), size, at + _SIZE_BYTES))), dtype
        )
        at += _SIZE_BYTES + size
