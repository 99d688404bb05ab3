"""Batches on disk, in order. A file holds a few and is whole or absent; deleting one needs no free space."""

import errno
import os
import re
import struct
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from redshank_core.errors import InputError
from redshank_core.service.logs import log
from redshank_core.versions import version_problem

FORMAT_VERSION = 1
# Its place in the order, its batches, their flows, and the format's version.
_NAME = re.compile(r"(\d{12})-(\d{1,6})-(\d+)\.v(\d+)")
# The flows, and the lengths of the segment's name and of the value that follow. A CRC-32 ends the file.
_PARCEL = struct.Struct("<IHI")
_FILE_BYTES = 2**20
_BLOCK_BYTES = 4096


class Parcel(NamedTuple):
    # Its place in the outbox, during this run only.
    number: int
    segment: str
    flows: int
    value: bytes


class _File(NamedTuple):
    path: Path
    numbers: Sequence[int]
    flows: int
    size: int


class Spool:
    """When it or the disk is full, the oldest batches go. Not for two threads at once."""

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._files: deque[_File] = deque()
        self._serial = self._delivered = 0
        self.bytes = self.dropped_flows = self.last_number = 0
        folder.mkdir(exist_ok=True)
        for name in _listed(folder):
            self._serial = int(name[1])
            numbers = range(self.last_number + 1, self.last_number + 1 + int(name[2]))
            self._note(folder / name[0], numbers, int(name[3]))

    def append(self, parcels: list[Parcel]) -> None:
        for group in groups(parcels, _FILE_BYTES):
            self._write(group)
            while self.bytes > self._max_bytes:
                self._drop_oldest()

    def oldest(self) -> list[Parcel]:
        """Those of the oldest file that have not been delivered."""
        while self._files:
            file = self._files[0]
            try:
                return [each for each in _read(file) if each.number > self._delivered]
            except (OSError, ValueError, struct.error) as error:
                log.error("a spool file is damaged", file=file.path, flows=file.flows, reason=str(error))
                self.dropped_flows += self._remove_oldest().flows
        return []

    def remove_through(self, number: int) -> None:
        self._delivered = number
        while self._files and self._files[0].numbers[-1] <= number:
            self._remove_oldest()

    def _write(self, parcels: list[Parcel]) -> None:
        flows = sum(parcel.flows for parcel in parcels)
        body = b"".join(
            _PARCEL.pack(each.flows, len(each.segment), len(each.value)) + each.segment.encode() + each.value
            for each in parcels
        )
        self._serial += 1
        path = self._folder / f"{self._serial:012}-{len(parcels)}-{flows}.v{FORMAT_VERSION}"
        while True:
            try:
                write_durably(path, body + zlib.crc32(body).to_bytes(4, "little"), self._folder / "partial")
                break
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not self._files:
                    self.dropped_flows += flows
                    log.warning("flows dropped: the spool cannot be written", reason=str(error))
                    return
                self._drop_oldest()
        self._note(path, [parcel.number for parcel in parcels], flows)

    def _note(self, path: Path, numbers: Sequence[int], flows: int) -> None:
        size = -(-path.stat().st_size // _BLOCK_BYTES) * _BLOCK_BYTES
        self._files.append(_File(path, numbers, flows, size))
        self.bytes, self.last_number = self.bytes + size, numbers[-1]

    def _drop_oldest(self) -> None:
        flows = self._remove_oldest().flows
        self.dropped_flows += flows
        log.warning("flows dropped: the spool is full", flows=flows)

    def _remove_oldest(self) -> _File:
        file = self._files.popleft()
        self.bytes -= file.size
        try:
            file.path.unlink(missing_ok=True)
        except OSError as error:
            # The next run delivers it again, which is harmless.
            log.warning("a spool file cannot be deleted", reason=str(error))
        return file


def take_over(folder: Path, abandoned: Path) -> None:
    """Move another spool's files to the end of this one. Neither may be open."""
    folder.mkdir(exist_ok=True)
    last = max((int(name[1]) for name in _listed(folder)), default=0)
    names = _listed(abandoned)
    for serial, name in enumerate(names, last + 1):
        (abandoned / name[0]).rename(folder / f"{serial:012}{name[0][12:]}")
    if names:
        log.info("an abandoned spool is taken over", spool=abandoned, files=len(names))


def _listed(folder: Path) -> list[re.Match[str]]:
    names = [name for path in sorted(folder.iterdir()) if (name := _NAME.fullmatch(path.name))]
    for name in names:
        if problem := version_problem(int(name[4]), FORMAT_VERSION):
            raise InputError(f"{folder} {problem}")
    return names


def groups(parcels: list[Parcel], enough_bytes: int) -> Iterator[list[Parcel]]:
    start = size = 0
    for end, parcel in enumerate(parcels, 1):
        size += len(parcel.value)
        if size >= enough_bytes or end == len(parcels):
            yield parcels[start:end]
            start, size = end, 0


def write_durably(path: Path, content: bytes, partial: Path) -> None:
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _read(file: _File) -> Iterator[Parcel]:
    content, at = file.path.read_bytes(), 0
    if zlib.crc32(content[:-4]).to_bytes(4, "little") != content[-4:]:
        raise ValueError("its checksum is wrong")
    for number in file.numbers:
        flows, name_bytes, value_bytes = _PARCEL.unpack_from(content, at)
        value_at = at + _PARCEL.size + name_bytes
        segment, at = content[value_at - name_bytes : value_at].decode(), value_at + value_bytes
        yield Parcel(number, segment, flows, content[value_at:at])
