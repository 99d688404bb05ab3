"""Compaction and retention. All of it runs while `Folder.writing`, and gives way to readers."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from redshank.history import part
from redshank.history.columns import schema
from redshank.history.folder import Folder, Part, part_path, sort_parts
from redshank.history.settings import HistorySettings
from redshank_core.errors import InputError

# While a partition grows, its newest parts are merged once there are so many of a like size.
_LIKE_PARTS = 8
# A partition that got nothing for so long is merged as far as it can be.
_SETTLED_SECONDS = 3600
_SURELY_FULL_BYTES = 8 * 2**20


def compact(folder: Folder, partition: Path, *, fully: bool) -> None:
    parts = folder.parts_in(partition)
    if len(parts) < (2 if fully else _LIKE_PARTS):
        return
    rows = {each: _rows(each) for each in parts}
    for run in _runs(rows):
        chosen = run if fully else _newest_alike(run, rows)
        if len(chosen) >= (2 if fully else _LIKE_PARTS) or (chosen[1:] and run[-1] != parts[-1]):
            # A damaged part stays as it is, for a reader to name.
            with suppress(InputError), folder.without_readers() as is_alone:
                if is_alone:
                    _merge(folder, chosen)


def expire(folder: Folder, settings: HistorySettings, now: float) -> int:
    """Deletes what is past a limit or was left by a crash. Returns the number of files past a limit."""
    with folder.without_readers() as is_alone:
        if not is_alone:
            return 0
        parts, replaced = sort_parts(folder.files())
        for each in replaced:
            folder.delete(each)
        if not (settings.keep_days or settings.max_gigabytes):
            return 0
        stats = {each: each.path.stat() for each in parts}
        size, deleted = sum(stat.st_size for stat in stats.values()), 0
        for each in sorted(parts, key=lambda each: stats[each].st_mtime):
            is_old = settings.keep_days and now - stats[each].st_mtime > settings.keep_days * 86_400
            if is_old or (settings.max_gigabytes and size > settings.max_gigabytes * 1e9):
                folder.delete(each)
                size, deleted = size - stats[each].st_size, deleted + 1
        return deleted


def settled(folder: Folder, now: float) -> Iterator[Path]:
    """The partitions of several parts that no longer grow."""
    for partition, group in groupby(sort_parts(folder.files())[0], lambda each: each.path.parent):
        *earlier, newest = group
        if earlier and now - newest.path.stat().st_mtime > _SETTLED_SECONDS:
            yield partition


def _rows(each: Part) -> int:
    """A part that is damaged, or has a later release's columns, counts as full, so that it is left alone."""
    if each.path.stat().st_size < _SURELY_FULL_BYTES:
        with suppress(InputError), part.opened(each.path) as file:
            if file.schema_arrow.names == schema().names:
                return file.metadata.num_rows
    return part.FULL_ROWS


def _runs(rows: dict[Part, int]) -> Iterator[list[Part]]:
    """Neighbours that are not full, as many as fill a part."""
    run, total = list[Part](), 0
    for each, count in rows.items():
        if count < part.FULL_ROWS:
            run.append(each)
        total += count
        if total >= part.FULL_ROWS:
            yield run
            run, total = [], 0
    yield run


def _newest_alike(run: list[Part], rows: dict[Part, int]) -> list[Part]:
    """Leaves out the oldest while they dwarf the rest, so that a flow is rewritten only a few times."""
    while run and rows[run[0]] > sum(rows[each] for each in run[1:]):
        run = run[1:]
    return run


def _merge(folder: Folder, parts: list[Part]) -> None:
    tables = []
    for each in parts:
        with part.opened(each.path) as file:
            tables.append(part.read(file))
    table = part.by_device(pa.concat_tables(tables))
    path = part_path(parts[0].path.parent, parts[0].first, parts[-1].last, table)
    stored_at = max(each.path.stat().st_mtime for each in parts)
    folder.put(path, part.encode(table), stored_at)
    for each in parts:
        folder.delete(each)
