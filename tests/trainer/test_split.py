import numpy as np
import pytest

from redshank_core.errors import InputError
from tests.trainer.builders import DOS, made_up_rows
from trainer.data.rows import Part, Source, class_counts, collect
from trainer.data.split import folds, split_rows


def captures(*categories):
    return collect(
        Part(np.zeros((100, 42)), np.full(100, code), Source(name="site"), f"capture {number}")
        for number, code in enumerate(categories)
    )


def test_table_rows_are_held_out_class_by_class():
    rows = made_up_rows(1000)
    split = split_rows(rows, 0.15, 0)
    assert sorted([*split.training, *split.validation]) == list(range(1000))
    assert class_counts(rows.category[split.validation]) == pytest.approx(
        0.15 * class_counts(rows.category), abs=0.5
    )


def test_a_capture_is_never_on_both_sides():
    rows = captures(*[0, DOS] * 14)
    split = split_rows(rows, 0.15, 0)
    assert set(rows.category[split.validation]) == {0, DOS}
    assert not set(rows.group[split.training]) & set(rows.group[split.validation])
    assert all(
        not set(rows.group[outside]) & set(rows.group[inside]) for outside, inside in folds(rows, 5, 0)
    )


def test_a_classs_only_capture_gives_its_latest_rows():
    assert sorted(split_rows(captures(0, DOS), 0.15, 0).validation) == [*range(85, 100), *range(185, 200)]


def test_folds_are_stratified_and_cover_every_row_once():
    rows = made_up_rows(500)
    inside = [each for _, each in folds(rows, 5, 0)]
    assert sorted(np.concatenate(inside)) == list(range(500))
    assert np.ptp([class_counts(rows.category[each]) for each in inside], axis=0).max() <= 1


@pytest.mark.parametrize(("code", "lacking"), [(0, "no attacks"), (DOS, "no benign rows")])
def test_one_class_is_not_enough(code, lacking):
    with pytest.raises(InputError, match=lacking):
        split_rows(captures(code), 0.15, 0)


def test_a_large_spool_gives_the_same_rows(monkeypatch):
    mapped = made_up_rows(50)
    monkeypatch.setattr("trainer.data.rows._MAPPED_BYTES", 0)
    spooled, index = made_up_rows(50), np.array([49, 0, 7, 7])
    assert spooled.spool is not None
    assert np.array_equal(spooled.take(index), mapped.values[index])
    assert spooled.digest() == mapped.digest()
