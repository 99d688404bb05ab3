"""A file, a member of a zip or a pipe, compressed or not, as a stream of bytes."""

import io
import select
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from redshank_core.compression import DAMAGE, compression_of
from redshank_core.errors import InputError

STANDARD_INPUT = "-"
START_BYTES = 4096
_PAUSE_SECONDS = 0.01


class ReadError(Exception):
    """The bytes cannot be read any further. Input that is merely cut ends with EOFError."""


class _Rejoined(io.RawIOBase):
    """A stream, with the bytes that were read to recognise it put back in front."""

    def __init__(self, start: bytes, rest: io.BufferedIOBase) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or self._rest.readinto1(buffer)


class Reader:
    """One pass over an input's unpacked bytes. `start` has the first of them, which `fill` gives again.

    `ending` is what ended them, if something has: StopIteration for their proper end.
    """

    def __init__(self, open_file: Callable[[], Any], *, is_pipe: bool) -> None:
        self.ending: Exception | None = None
        self.position = 0
        self._is_pipe = is_pipe
        self._files = ExitStack()
        self._compression = None
        self.start = b""
        with self._noting_the_ending():
            self._file = self._stream = self._files.enter_context(open_file())
            head = self._file.read(START_BYTES)
            self._compression = compression_of(head)
            if self._compression:
                self._packed = io.BufferedReader(_Rejoined(head, self._file))
                self._stream = self._files.enter_context(self._compression.open(self._packed))
            else:
                self.start = head
            while len(self.start) < START_BYTES:
                self.start += self._stream.read1(START_BYTES) or self._end()
        self._unread = io.BytesIO(self.start)

    def fill(self, space: memoryview) -> tuple[int, Exception | None]:
        """The bytes read, and the ending once all before it have been given."""
        filled = self._unread.readinto(space)
        with self._noting_the_ending():
            while self.ending is None and filled < len(space) and not (filled and self._has_paused()):
                filled += self._stream.readinto1(space[filled:]) or len(self._end())
                self.position = 0 if self._is_pipe else self._file.tell()
        return filled, self.ending if self._unread.tell() == len(self.start) else None

    def close(self) -> None:
        self._files.close()

    def _end(self) -> bytes:
        # Python's xz and bzip2 readers stop without a word where a later stream's header is damaged.
        if self._compression and self._packed.read(START_BYTES).strip(b"\0"):
            raise OSError("other data follows a stream")
        raise StopIteration

    def _has_paused(self) -> bool:
        """Whether a pipe's writer, such as a live tcpdump, has nothing more for now."""
        return self._is_pipe and not select.select([self._file], [], [], _PAUSE_SECONDS)[0]

    @contextmanager
    def _noting_the_ending(self) -> Iterator[None]:
        try:
            yield
        except (StopIteration, EOFError, ReadError) as ending:
            # Anew, as its traceback would keep every buffer of the callers alive.
            self.ending = type(ending)(*ending.args)
        except (*DAMAGE, zipfile.BadZipFile) as error:
            form = self._compression.name if self._compression else "zip"
            self.ending = ReadError(getattr(error, "strerror", None) or f"damaged {form} data: {error}")
        except MemoryError:
            self.ending = ReadError("takes more memory to unpack than there is")


class Input:
    """`start` has its first bytes, unpacked, and `ending` what ended it within them, if something did.

    One with a `size` holds no file open, and can be read many times. A pipe has none, and is read once.
    """

    def __init__(self, name: str, open_file: Callable[[], Any], size: int | None) -> None:
        self.name, self.size = name, size
        self._open_file = open_file
        self._reader = Reader(open_file, is_pipe=size is None)
        self.start, self.ending = self._reader.start, self._reader.ending
        self.bytes_read = 0
        if size is not None:
            self._reader.close()
            del self._reader

    @contextmanager
    def opened(self) -> Iterator[Reader]:
        reader = self._reader if self.size is None else Reader(self._open_file, is_pipe=False)
        try:
            yield reader
        finally:
            reader.close()


def file_input(path: Path, name: str | None = None) -> Input:
    """Raises OSError for a file that is not there."""
    return Input(name or str(path), partial(open, path, "rb"), path.stat().st_size)


@dataclass
class Problems:
    """What went wrong part-way through. All that came before it was still read."""

    # The input is cut short, as one that is still being written is, or was passed over.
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
