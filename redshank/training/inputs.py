"""The DATA of `train`, `evaluate` and `study`: tables, label files and captures in any mix."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from redshank.training.label_file import IGNORED, Captures, category_of, read_label_file
from redshank_core.errors import InputError
from sensors.files.listing import holds_traffic
from trainer.data.rows import Part, Rows, collect
from trainer.data.tables import read_table

Notify = Callable[[str], None]
# A file, and its rows, which are not read yet.
File = tuple[Path, Iterator[Part]]


def read_rows(
    paths: Sequence[Path], notify: Notify, label: str | None = None, generated: bool = False
) -> Rows:
    """`label` is for the files that carry none. `generated` adds Redshank's own made-up traffic."""
    try:
        category = None if label is None else category_of(label)
    except ValueError as error:
        raise InputError(f"--label: {error}") from error
    if category == IGNORED:
        raise InputError("--label: ignore would leave nothing of a file")
    # Listed first, so that a missing file is reported before a long read.
    files = [each for path in paths for each in _files(path, category, notify)]
    for path, count in Counter(path.resolve() for path, _ in files).most_common(1):
        if count > 1:
            raise InputError(
                f"{path} is named {count} times, so its rows would repeat, perhaps under different labels; "
                "name it once, and use rules for a capture with several kinds of flow"
            )
    readers = [reader for _, reader in files]
    if generated:
        from redshank.training.generated import generated_parts

        readers.append(generated_parts())
    return collect(part for reader in readers for part in reader)


def _files(path: Path, category: int | None, notify: Notify) -> list[File]:
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    if path.suffix.lower() == ".toml":
        return _labelled_captures(path, notify)
    if not holds_traffic(path):
        if path.is_dir():
            raise InputError(f"{path}: is a folder without a capture or flow log; name each table")
        return [(path, read_table(path, notify, category))]
    if category is None:
        raise InputError(
            f"{path}: traffic has no labels; pass --label benign, or name it in a .toml label file"
        )
    entry = Captures(files=(str(path),)).model_copy(update={"label": category})
    return [(path, _capture(path, entry, notify))]


def _labelled_captures(path: Path, notify: Notify) -> list[File]:
    def parts(found: Path, entry: Captures) -> Iterator[Part]:
        with _naming(path):
            yield from _capture(found, entry, notify)

    with _naming(path):
        entries = read_label_file(path).capture
        return [(found, parts(found, entry)) for entry in entries for found in entry.paths(path.parent)]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _capture(path: Path, entry: Captures, notify: Notify) -> Iterator[Part]:
    # Imported late: tables do without Numba.
    from redshank.training.captures import capture_parts

    return capture_parts(path, entry, notify)
