import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from redshank.history import part
from redshank.history import writer as writer_module
from redshank.history.reader import read_history
from redshank_core.errors import InputError
from redshank_core.flows import END_OF_INPUT, FlowBatch, concat
from tests.redshank.history.builders import HOME, found, lines, parts, series, store, writer

DAY = 86_400


def test_files_lie_by_day_and_segment_and_only_their_owner_reads_them(tmp_path):
    store(folder := tmp_path / "own", series(3, DAY / 2))
    store(folder, series(1), segment="yard")
    assert [str(path.parent.relative_to(folder)) for path in parts(folder)] == [
        "day=2023-11-14/segment=hall",
        "day=2023-11-14/segment=yard",
        "day=2023-11-15/segment=hall",
    ]
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*")))
    store(shared := tmp_path / "shared", series(1), group_readable=True)
    assert {path.stat().st_mode & 0o077 for path in shared.rglob("*")} == {0o040, 0o050}


@pytest.mark.parametrize(("first", "second"), [(1, 5), (4, 3)])
def test_nothing_is_stored_twice_wherever_batches_are_cut_and_true_copies_are_kept(tmp_path, first, second):
    flows = np.repeat(series(20, 600), [1, 1, 9, 2] * 5)
    assert store(tmp_path, flows[:30], first).stored == 30
    counts = store(tmp_path, flows, second)
    assert (counts.stored, counts.repeated) == (len(flows) - 30, 30)
    assert lines(found(tmp_path)) == lines(flows)


@pytest.mark.parametrize("count", [1, 50])
def test_a_replay_before_the_first_run_is_on_disk_is_known(tmp_path, count):
    with writer(tmp_path) as history:
        for _ in range(2):
            history.add("hall", HOME, FlowBatch(series(count), END_OF_INPUT))
    assert (history.counts.stored, history.counts.repeated) == (count, count)


def test_two_writers_at_once_store_each_flow_once(tmp_path):
    flows = series(200)
    with ThreadPoolExecutor() as pool:
        counts = list(pool.map(lambda pieces: store(tmp_path, flows, pieces), (9, 13)))
    assert sum(each.stored for each in counts) == 200
    assert lines(found(tmp_path)) == lines(flows)


def test_small_parts_are_merged_as_they_come_and_full_ones_are_left(tmp_path, monkeypatch):
    monkeypatch.setattr(part, "FULL_ROWS", 100)
    flows, most = series(240), 0
    with writer(tmp_path) as history:
        for piece in np.split(flows, 40):
            history.add("hall", HOME, FlowBatch(piece, 0))
            history.flush()
            most = max(most, len(parts(tmp_path)))
    *full, _ = (pq.read_metadata(path).num_rows for path in parts(tmp_path))
    assert most <= 12 and len(full) == 2 and all(100 <= rows < 200 for rows in full)
    assert lines(found(tmp_path)) == lines(flows)


def test_a_crash_at_any_step_leaves_whole_files_and_each_flow_once(tmp_path, monkeypatch):
    folder, flows, crashes = tmp_path / "history", series(30), []
    store(folder, flows[:10])

    def crashing_before(step):
        def call(*arguments, **options):
            crashes.append(shutil.copytree(folder, tmp_path / str(len(crashes))))
            return step(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "unlink"):
            patch.setattr(os, name, crashing_before(getattr(os, name)))
        store(folder, flows[10:])
    states = {tuple(sorted(path.name for path in crash.rglob("*"))): crash for crash in crashes}
    assert {len(parts(crash)) for crash in states.values()} == {1, 2, 3}
    for crash in states.values():
        assert all(len(pq.ParquetFile(path).read()) for path in parts(crash))
        assert lines(found(crash)) in (lines(flows[:10]), lines(flows))
        store(crash, flows)
        assert sum(pq.read_metadata(path).num_rows for path in parts(crash)) == 30
        assert not (crash / ".partial").exists()


def test_nothing_is_deleted_under_a_reader_and_the_writer_does_not_wait(tmp_path):
    store(tmp_path, series(2, DAY))
    reader = read_history(tmp_path)
    first = next(reader)
    assert store(tmp_path, series(20, DAY / 8), 2, max_gigabytes=1e-9).stored == 18
    assert len(concat([each.batch.flows for each in (first, *reader)])) == 2
    assert store(tmp_path, series(0), max_gigabytes=1e-9).expired_files > 2
    assert not list(tmp_path.glob("day=*"))


def _age(path, days):
    os.utime(path, (then := time.time() - days * DAY, then))


def test_age_counts_from_storing_so_an_old_capture_is_kept(tmp_path):
    store(tmp_path, series(3, DAY), keep_days=30)
    oldest, middle, newest = parts(tmp_path)
    _age(middle, 31)
    _age(oldest, 29)
    store(tmp_path, series(0))
    assert middle.exists()
    assert store(tmp_path, series(0), keep_days=30).expired_files == 1
    assert parts(tmp_path) == [oldest, newest]


def test_over_the_size_what_was_stored_first_goes_and_no_file_of_others(tmp_path):
    store(tmp_path, series(3, DAY))
    *kept, last = parts(tmp_path)
    _age(last, 1)
    _age(notes := Path(shutil.copy(last, last.with_name("mine.parquet"))), 2)
    store(tmp_path, series(0), max_gigabytes=2.5 * last.stat().st_size / 1e9)
    assert parts(tmp_path) == [*kept, notes]


def test_a_full_disk_is_a_problem_and_what_waited_is_stored_later(tmp_path, monkeypatch):
    monkeypatch.setattr(writer_module, "MOST_WAITING", 25)
    usage, flows = shutil.disk_usage(tmp_path), series(30)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
        history = writer(tmp_path)
        for piece in np.split(flows, 3):
            history.add("hall", HOME, FlowBatch(piece, 0))
            assert not history.flush()
        assert history.problem.endswith("the disk is full") and not parts(tmp_path)
    assert history.flush() and not history.problem
    history.close()
    assert history.counts.dropped == 10
    assert lines(found(tmp_path)) == lines(flows[:20])


def test_a_damaged_part_is_named_and_kept_and_its_flows_can_be_stored_again(tmp_path):
    store(tmp_path, series(5))
    (path,) = parts(tmp_path)
    path.write_bytes(path.read_bytes()[:999])
    assert store(tmp_path, series(5)).stored == 5
    for read in (found, lambda folder: list(read_history(folder))):
        with pytest.raises(InputError, match=f"{path.name}: damaged"):
            read(tmp_path)
    path.unlink()
    assert len(found(tmp_path)) == 5


def test_a_later_format_and_a_place_that_is_no_folder_are_refused(tmp_path):
    (marker := tmp_path / "_history.json").write_text('{"version": 99}')
    for use in (writer, found):
        with pytest.raises(InputError, match="has format version 99; this release reads 1"):
            use(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        writer(marker)
    with pytest.raises(InputError, match="not a URL"):
        writer("s3://bucket/flows")
