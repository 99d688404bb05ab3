"""The members of a zip."""

import io
import zipfile
from pathlib import Path
from typing import IO

from redshank_core.errors import InputError
from sensors.files.inputs import ReadError

_ENCRYPTED = 1


class _Unheld(io.RawIOBase):
    """A file that is open only while it is read, so that any number of zips take no file handles."""

    def __init__(self, path: Path) -> None:
        self._path, self._at = path, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._at)
            self._at = file.seek(offset, whence)
        return self._at

    def tell(self) -> int:
        return self._at

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._at)
            count = file.readinto(buffer) or 0
        self._at += count
        return count


class Archive:
    def __init__(self, name: str, file: Path | IO[bytes]) -> None:
        self._name = name
        try:
            self._zip = zipfile.ZipFile(_Unheld(file) if isinstance(file, Path) else file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
            raise InputError(f"{name}: the zip is cut short or damaged: {error}") from error
        files = (member for member in self._zip.infolist() if not member.filename.endswith(("/", "\\")))
        self.members = sorted(files, key=lambda member: member.filename)

    def name_of(self, member: zipfile.ZipInfo) -> str:
        return f"{self._name}/{member.filename}"

    def open(self, member: zipfile.ZipInfo) -> IO[bytes]:
        if member.flag_bits & _ENCRYPTED:
            raise ReadError("is encrypted; unpack it first")
        try:
            return self._zip.open(member)
        except (NotImplementedError, ValueError) as error:
            raise ReadError(f"{error}; unpack it first") from error
