"""The captures and logs behind the paths that a user gave: files, pipes, folders and zips."""

import codecs
import re
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from redshank_core.compression import compression_of, is_zip
from redshank_core.errors import InputError
from sensors.capture import is_capture
from sensors.files.archives import Archive
from sensors.files.inputs import STANDARD_INPUT, Input, Problems, ReadError, file_input
from sensors.suricata import is_eve
from sensors.zeek import fact_log_kind, is_conn_log, is_zeek_log

_NAMES_SHOWN = 20
_NO_TRAFFIC = "not a pcap or pcapng capture, a Zeek conn.log or a Suricata eve.json"
_HIDDEN = re.compile(r"(^|[/\\])(\.(?!\.?[/\\])|__MACOSX)")
# Is given each pipe as it is opened, and returns what is to be read.
PipeWrapper = Callable[[BinaryIO], BinaryIO]


class Listing:
    """A named file that cannot be read is refused. One that was found in a folder or a zip stops no other.

    `files` has the files on disk that hold the inputs, and is None if there is a pipe among them.
    """

    def __init__(self, paths: Sequence[str], problems: Problems, pipes: PipeWrapper | None = None) -> None:
        if paths.count(STANDARD_INPUT) > 1:
            raise InputError("standard input can be read only once")
        self.captures: list[Input] = []
        self.logs: list[Input] = []
        self.fact_logs: list[Input] = []
        self.files: list[Path] | None = []
        self._problems, self._pipes = problems, pipes
        self._passed_over: list[str] = []
        for path in dict.fromkeys(paths):
            self._add_named(path)
        if not self.logs:
            problems.warnings += (
                f"{each.name} adds to the flows of a conn.log; give that with it" for each in self.fact_logs
            )
            self.fact_logs = []
        if self._passed_over:
            rest = len(self._passed_over) - _NAMES_SHOWN
            names = ", ".join(self._passed_over[:_NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")
            problems.warnings.append(f"passed over as hidden, or as neither capture nor flow log: {names}")

    def _add_named(self, path: str) -> None:
        if path == STANDARD_INPUT:
            self._add_pipe("standard input", partial(open, sys.stdin.fileno(), "rb", closefd=False))
            return
        try:
            mode = Path(path).stat().st_mode
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        if stat.S_ISDIR(mode):
            self._add_folder(Path(path))
        elif stat.S_ISREG(mode):
            self._add_file(Path(path), path, named=True)
        else:
            self._add_pipe(path, partial(open, path, "rb"))

    def _add_pipe(self, name: str, open_file: Callable[[], Any]) -> None:
        self.files = None
        wrap = self._pipes
        source = Input(name, (lambda: wrap(open_file())) if wrap else open_file, None)
        if not is_zip(source.start):
            self._add(source, named=True)
            return
        # A zip's list of members is at its end.
        kept = tempfile.TemporaryFile()  # noqa: SIM115
        space, ending = memoryview(bytearray(2**20)), None
        with source.opened() as reader:
            while ending is None:
                added, ending = reader.fill(space)
                kept.write(space[:added])
        self._add_archive(name, Archive(name, kept))

    def _add_folder(self, folder: Path) -> None:
        before = self._count()
        for path in self._walk(folder, set()):
            try:
                self._add_file(path, _printable(str(path)), named=False)
            except InputError as error:
                self._problems.errors.append(str(error))
            except OSError as error:
                self._problems.errors.append(f"{_printable(str(path))}: {error.strerror}")
        self._note_if_nothing_since(before, str(folder))

    def _walk(self, folder: Path, seen: set[Path]) -> Iterator[Path]:
        """Follows links, as Zeek's `current` is one, but enters no folder twice."""
        seen.add(folder.resolve())
        try:
            paths = {path: path.is_dir() or path.is_file() for path in sorted(folder.iterdir())}
        except OSError as error:
            self._problems.errors.append(f"{_printable(str(folder))}: {error.strerror}")
            return
        for path, is_ordinary in paths.items():
            if _HIDDEN.match(path.name) or not is_ordinary:
                self._passed_over.append(_printable(str(path)))
            elif not path.is_dir():
                yield path
            elif path.resolve() not in seen:
                yield from self._walk(path, seen)

    def _add_file(self, path: Path, name: str, *, named: bool) -> None:
        before = self._count()
        source = file_input(path, name)
        if not is_zip(source.start):
            self._add(source, named=named)
        elif named:
            self._add_archive(name, Archive(name, path))
        else:
            self._add_members(Archive(name, path))
        if self.files is not None and self._count() > before:
            self.files.append(path)

    def _add_archive(self, name: str, archive: Archive) -> None:
        before = self._count()
        self._add_members(archive)
        self._note_if_nothing_since(before, name)

    def _add_members(self, archive: Archive) -> None:
        for member in archive.members:
            name = _printable(archive.name_of(member))
            if _HIDDEN.search(member.filename):
                self._passed_over.append(name)
            else:
                self._add(Input(name, partial(archive.open, member), member.file_size), named=False)

    def _add(self, source: Input, *, named: bool) -> None:
        start = source.start
        if is_capture(start):
            self.captures.append(source)
        elif not _is_tar(start) and fact_log_kind(start):
            self.fact_logs.append(source)
        elif not _is_tar(start) and (is_eve(start) or (is_zeek_log if named else is_conn_log)(start)):
            self.logs.append(source)
        elif isinstance(source.ending, ReadError):
            if named:
                raise InputError(f"{source.name}: {source.ending}")
            self._problems.errors.append(f"{source.name}: {source.ending}")
        elif isinstance(source.ending, EOFError):
            self._problems.warnings.append(f"{source.name} is cut short, before its first packet or row")
        elif not start.strip():
            self._problems.warnings.append(f"{source.name} is empty")
        elif named:
            raise InputError(f"{source.name}: {_other_form(start) or _NO_TRAFFIC}")
        elif form := _other_form(start):
            self._problems.warnings.append(f"passed over {source.name}: {form}")
        else:
            self._passed_over.append(source.name)

    def _count(self) -> int:
        return len(self.captures) + len(self.logs) + len(self.fact_logs)

    def _note_if_nothing_since(self, count: int, name: str) -> None:
        if self._count() == count:
            self._problems.warnings.append(f"{name} holds no capture or flow log")


def holds_traffic(path: Path) -> bool:
    try:
        listing = Listing([str(path)], Problems())
    except InputError:
        return False
    return bool(listing.captures or listing.logs)


def _is_tar(start: bytes) -> bool:
    return start.startswith(b"ustar", 257)


def _other_form(start: bytes) -> str | None:
    """Advice on what may hold traffic, but is not read."""
    # As after PowerShell's `>`, or a spreadsheet's "Unicode text".
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "this is text in UTF-16; save it as UTF-8"
    if _is_tar(start):
        return "this is a tar archive; unpack it and give the folder"
    if is_zip(start) or compression_of(start):
        return "this is packed twice; unpack it once"
    return None


def _printable(name: str) -> str:
    """Names in a folder or a zip are anybody's, and end up on a terminal."""
    return name if name.isprintable() else ascii(name)[1:-1]
