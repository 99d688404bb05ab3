"""A file with an event on each line, rotated by size."""

import os
from pathlib import Path
from typing import BinaryIO

from redshank.forward.settings import Destination
from redshank.output.events import Event
from redshank_core.errors import InputError


class FileSender:
    """It opens the file for each line, so logrotate may move it too."""

    def __init__(self, destination: Destination) -> None:
        self._path = Path(destination.url.get_secret_value()).expanduser().resolve()
        self._max_bytes = destination.max_file_mib * 2**20
        self._keep = destination.keep_files
        if self._path.exists() and not self._path.is_file():
            raise InputError(f"{self._path} is not a regular file; for a pipe, use `redshank alerts tail`")
        self._open().close()

    def send(self, event: Event, line: bytes) -> None:
        size = self._path.stat().st_size if self._path.exists() else 0
        if size and size + len(line) >= self._max_bytes:
            self._rotate()
        with self._open() as stream:
            # A full disk or a power cut may have left half a line.
            stream.seek(max(stream.tell() - 1, 0))
            if stream.read() not in (b"", b"\n"):
                stream.write(b"\n")
            stream.write(line + b"\n")
            stream.flush()
            os.fsync(stream.fileno())

    def _open(self) -> BinaryIO:
        # Incidents describe the network, so only the owner and the log shipper's group may read them.
        return open(self._path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o640))

    def _rotate(self) -> None:
        names = [self._path, *(Path(f"{self._path}.{number}") for number in range(1, self._keep + 1))]
        for newer, older in zip(names[-2::-1], names[:0:-1], strict=True):
            if newer.exists():
                newer.replace(older)
