"""One file of a followed log: the one that is being written, or a rotated one, compressed or not."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from sensors.files.inputs import Input, file_input
from sensors.logs.parser import LogParser

HEAD_BYTES = 4096
READ_BYTES = 2**20
# A file that changed more recently than this may be one that a compressor is still writing.
_SETTLE_SECONDS = 2
# No log starts with such bytes, and every compressed file and capture does.
_BINARY = re.compile(rb"[\x00-\x08]")
_FIELDS_LINE = re.compile(rb"^#fields.*(?=\n)", re.MULTILINE)


class CutShortError(Exception):
    """The rest is not in this file: it was truncated under us, or its compressed data is damaged."""


def is_settling(status: os.stat_result) -> bool:
    return abs(time.time() - status.st_mtime) < _SETTLE_SECONDS


class LogStream:
    """`head` has its first bytes, and is empty while it has none. Opening raises OSError or InputError.

    A writer that goes on in a truncated file leaves zeros in front of its rows, and does not repeat its
    header. So offsets count from the first byte that is not zero, and `fields` is the last log's header.
    """

    def __init__(self, path: Path, fields: str, parser: LogParser) -> None:
        self.path = path
        self.at_end = False
        self._inherited = fields
        self._position = self._skip_to = self._zeros = 0
        with ExitStack() as files:
            self._file = files.enter_context(path.open("rb", buffering=0))
            self._packed: Input | None = None
            start = self._file.read(256)
            if not start.startswith(b"\0") and _BINARY.search(start):
                self._packed = file_input(path)
                self._unpacked = files.enter_context(self._packed.opened())
            self._ending: Exception | None = None
            self._file.seek(0)
            self._ahead = self._read_past_zeros()
            self._files = files.pop_all()
        self.head = self._ahead[:HEAD_BYTES]
        self.parser = parser
        self.parser.resume(fields.encode())

    @property
    def is_plain(self) -> bool:
        return self._packed is None

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    @property
    def fields(self) -> str:
        own = _FIELDS_LINE.search(self.head)
        return own[0].decode(errors="replace") if own else self._inherited

    @property
    def offset(self) -> int:
        """After the last whole row that has been read."""
        return max(self._position, self._skip_to) - self.parser.unparsed_bytes

    def reaches(self, offset: int) -> bool:
        """For a plain file."""
        return self._zeros + offset <= self.status.st_size

    def go_to(self, offset: int) -> None:
        self.parser.resume(self.head)
        self._skip_to = offset
        if self.is_plain:
            self._position, self._ahead = min(offset, self.status.st_size - self._zeros), b""
            self._file.seek(self._zeros + self._position)

    def read(self) -> Iterator[np.ndarray]:
        """The flows of the next megabyte. Raises CutShortError, or the parser's LogError."""
        data, self._ahead = self._ahead or self._read_bytes(), b""
        if self.is_plain:
            # After the read, as a truncated file may have grown past our place again.
            head = os.pread(self._file.fileno(), HEAD_BYTES, self._zeros)
            if not (head.startswith(self.head) and self.reaches(self._position)):
                raise CutShortError("it was truncated")
            self.head = head
        elif not (data or isinstance(self._ending, StopIteration)):
            raise CutShortError(f"it is damaged: {self._ending}")
        self.at_end = not (self.reaches(self._position + len(data) + 1) if self.is_plain else data)
        skipped = max(self._skip_to - self._position, 0)
        self._position += len(data)
        return self.parser.feed(data[skipped:]) if len(data) > skipped else iter(())

    def close(self) -> None:
        self._files.close()

    def _read_bytes(self) -> bytes:
        if self._packed is None:
            return self._file.read(READ_BYTES)
        if self._ending:
            return b""
        space = memoryview(bytearray(READ_BYTES))
        added, self._ending = self._unpacked.fill(space)
        return bytes(space[:added])

    def _read_past_zeros(self) -> bytes:
        while (data := self._read_bytes()) and not data.strip(b"\0"):
            self._zeros += len(data)
        text = data.lstrip(b"\0")
        self._zeros += len(data) - len(text)
        return text + self._read_bytes() if 0 < len(text) < HEAD_BYTES else text
