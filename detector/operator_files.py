"""What detections are given from the operator's files: indicator lists, policies and MUD profiles.

A detection names the `[detector]` settings that hold its files, each with a function that reads one:

    readers = {"policy": read_policy, "mud": read_profile}

A reader raises InputError that names the file and the line. What it returns has `notes`, the sentences that
a person should hear about the file. `Detection.combine` makes one value of all that was read, which the
detection finds in `self.files.current`. That value is shared by all segments, partitions and model candidates
of the process, so it must not be changed. Between two batches it may be replaced. A detection for which the
settings name no file is not run.

The `Catalogue` reads the files once, and keeps them as `operator_files`. Every shell shows its `notes` at the
start. One that goes on running calls `reload()` often, between batches, and reports `problems`.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from redshank_core.errors import InputError
from redshank_core.service.logs import log

# A file must be the same at two looks this far apart before it is read, as it may still be being written.
SETTLE_SECONDS = 1.0

_Stamp = tuple[int, ...] | None


class Content(Protocol):
    @property
    def notes(self) -> Sequence[str]: ...


Reader = Callable[[Path], Content]


@dataclass
class _File:
    path: Path
    read: Reader
    # The last that was good.
    content: Content = field(init=False)
    # What the file was when it was last read, and at the last look.
    tried: _Stamp = field(init=False)
    seen: _Stamp = field(init=False)
    problem: str | None = None

    def __post_init__(self) -> None:
        self.tried = self.seen = _stamp(self.path)
        self.content = self._read()

    def has_settled_anew(self) -> bool:
        before, self.seen = self.seen, _stamp(self.path)
        # A pipe, such as <(...) in a shell, can be read only once.
        return self.seen == before != self.tried and (self.seen is None or self.path.is_file())

    def read_again(self) -> Content:
        if self.seen and not self.seen[0]:
            raise InputError(f"{self.path}: it is empty, as after a download that failed")
        return self._read()

    def _read(self) -> Content:
        try:
            return self.read(self.path)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror or error}") from error


class FileSet:
    """One detection's files. Making it reads them, and raises InputError."""

    def __init__(self, readers: Sequence[tuple[Path, Reader]], combine: Callable[[list[Any]], Any]) -> None:
        self.files = [_File(*each) for each in dict.fromkeys(readers)]
        self._combine = combine
        self.current = combine([file.content for file in self.files])

    def prepare(self, file: _File) -> tuple[Content, Any]:
        """The file's new content, and what `current` would be with it."""
        content = file.read_again()
        return content, self._combine([content if each is file else each.content for each in self.files])


class OperatorFiles:
    def __init__(self, sets: Mapping[str, FileSet]) -> None:
        # By the detection's name.
        self.sets = sets
        self._files = [(each, file) for each in sets.values() for file in each.files]
        self._looked_at = float("-inf")
        self._reading: tuple[FileSet, _File, Future[tuple[Content, Any]]] | None = None

    @property
    def paths(self) -> list[Path]:
        return [file.path for _, file in self._files]

    @property
    def notes(self) -> list[str]:
        return [note for _, file in self._files for note in file.content.notes]

    @property
    def problems(self) -> list[str]:
        """Why each file that is not in force as it stands was refused."""
        return [file.problem for _, file in self._files if file.problem]

    def reload(self, *, wait: bool = False) -> list[str]:
        """Puts files that have changed in force. It logs what it did, and returns that as sentences too.

        It is cheap and does not block: a thread reads the file, and a later call takes the result. With
        `wait`, each call is a look, and the second after a change has put it in force when it returns.
        """
        if self._reading is None and (wait or time.monotonic() - self._looked_at >= SETTLE_SECONDS):
            self._look()
        if self._reading is None or not (wait or self._reading[2].done()):
            return []
        reading, self._reading = self._reading, None
        return self._take(*reading)

    def _look(self) -> None:
        self._looked_at = time.monotonic()
        for owner, file in [each for each in self._files if each[1].has_settled_anew()][:1]:
            thread = ThreadPoolExecutor(1, "reload")
            self._reading = owner, file, thread.submit(owner.prepare, file)
            thread.shutdown(wait=False)

    def _take(self, owner: FileSet, file: _File, result: Future[tuple[Content, Any]]) -> list[str]:
        error = result.exception()
        if _stamp(file.path) != file.seen:
            # It was written to while it was read.
            return []
        file.tried = file.seen
        if error:
            reason = str(error) if isinstance(error, InputError) else f"{file.path}: {error!r}"
            log.error("file refused; its last good version stays in force", reason=reason)
            file.problem = f"{reason}; its last good version stays in force"
            return [file.problem]
        (file.content, owner.current), file.problem = result.result(), None
        log.info("file reloaded", file=file.path, notes=file.content.notes)
        return [f"{file.path} was reloaded", *file.content.notes]


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
