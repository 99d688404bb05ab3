"""A file or standard input, gzipped or not, as a stream of bytes."""

import gzip
import io
import os
import select
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from redshank_core.errors import InputError

STANDARD_INPUT = "-"
# What reading a damaged gzip stream raises. One that is merely cut raises EOFError.
GZIP_DAMAGE = (gzip.BadGzipFile, zlib.error)
_GZIP_MAGIC = b"\x1f\x8b"
_START_BYTES = 4096
_PAUSE_SECONDS = 0.01


class _Rejoined(io.RawIOBase):
    """A stream, with the bytes that were read to recognise it put back in front."""

    def __init__(self, start: bytes, rest: io.BufferedIOBase) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or self._rest.readinto1(buffer)


class Input:
    """`start` has its first bytes, after any gunzip. A regular file can be opened again, a pipe only once."""

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else path
        self.bytes_read = 0
        self._path = path
        self._files = ExitStack()
        self._stream: io.RawIOBase | None = self._open()
        status = os.fstat(self._file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.reopens = self.size is not None and path != STANDARD_INPUT
        if self.reopens:
            self._files.close()
            self._stream = None
        if not self.start:
            raise InputError(f"{self.name}: the file is empty")

    @contextmanager
    def opened(self) -> Iterator[io.RawIOBase]:
        stream, self._stream = self._stream or self._open(), None
        with self._files:
            yield stream

    def note_progress(self) -> None:
        if self.size is not None:
            self.bytes_read = self._file.tell()

    def has_paused(self) -> bool:
        """Whether a pipe's writer, such as a live tcpdump, has nothing more for now."""
        return self.size is None and not select.select([self._file], [], [], _PAUSE_SECONDS)[0]

    def _open(self) -> io.RawIOBase:
        try:
            source = sys.stdin.fileno() if self._path == STANDARD_INPUT else Path(self._path)
            self._file = self._files.enter_context(open(source, "rb", closefd=isinstance(source, Path)))  # noqa: SIM115
            stream: io.BufferedIOBase = self._file
            self.start = stream.read(_START_BYTES)
            if self.start.startswith(_GZIP_MAGIC):
                stream = gzip.GzipFile(fileobj=io.BufferedReader(_Rejoined(self.start, stream)))
                self.start = stream.read1(_START_BYTES)
        except (*GZIP_DAMAGE, EOFError) as error:
            raise InputError(f"{self.name}: damaged gzip data: {error}") from error
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from error
        return _Rejoined(self.start, stream)


def fill(source: Input, stream: io.RawIOBase, space: memoryview) -> tuple[int, Exception | None]:
    """The bytes read, and what ended the stream if something did: StopIteration for its proper end."""
    filled = 0
    try:
        while filled < len(space) and not (filled and source.has_paused()):
            added = stream.readinto(space[filled:])
            if not added:
                return filled, StopIteration()
            filled += added
    except (*GZIP_DAMAGE, EOFError) as error:
        return filled, error
    return filled, None


@dataclass
class Problems:
    """What went wrong part-way through. All that came before it was still read."""

    # The input is cut short, as one that is still being written is.
    warnings: list[str] = field(default_factory=list)
    # More follows that cannot be read.
    errors: list[str] = field(default_factory=list)

    def note_ending(self, name: str, ending: Exception | None, count: int, unit: str) -> None:
        if isinstance(ending, EOFError):
            self.warnings.append(f"{name} is cut short; read the {count:,} {unit}s before the cut")
        elif not isinstance(ending, StopIteration):
            self.errors.append(
                f"{name}: damaged after {unit} {count:,}: {ending}" if count else f"{name}: {ending}"
            )
        elif count == 0:
            self.warnings.append(f"{name} holds no {unit}s")

    def raise_errors(self) -> None:
        if self.errors:
            raise InputError("; ".join(self.errors))
