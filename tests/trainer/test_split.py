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


@pytest.mark.parametrize("size", [200, 3000, 100_000])
def test_a_sites_captures_are_validated_on_beside_generated_scenes(size):
    def part(count, code, group, generated=False):
        return Part(np.zeros((count, 42)), np.full(count, code), Source(name="any"), group, generated)

    scenes = [part(30, code, f"episode {n}", True) for n in range(100) for code in (0, DOS)]
    rows = collect([part(size, 0, "monday"), part(size, 0, "tuesday"), *scenes])
    split = split_rows(rows, 0.15, 0)
    of_site = np.sort(split.validation[split.validation < 2 * size])
    assert of_site.tolist() == [row for row in range(2 * size) if row % size >= 0.85 * size]
    assert len(split.validation) - len(of_site) == pytest.approx(900, rel=0.2)
    assert set(rows.group[split.training]) & set(rows.group[split.validation]) == {0, 1}


def test_two_sources_of_one_name_keep_their_terms():
    rows = collect(
        Part(np.zeros((1, 42)), np.zeros(1, int), Source(name="a.csv", terms=each)) for each in "xyx"
    )
    assert [(each.terms, each.counts["Normal"]) for each in rows.sources] == [("x", 2), ("y", 1)]


def test_folds_are_stratified_and_cover_every_row_once():
    rows = made_up_rows(500)
    inside = [each for _, each in folds(rows, 5, 0)]
    assert sorted(np.concatenate(inside)) == list(range(500))
    assert np.ptp([class_counts(rows.category[each]) for each in inside], axis=0).max() <= 1


@pytest.mark.parametrize("categories", [(0, DOS), (0, 0, 0, 0, 0, DOS)])
def test_too_few_captures_are_folded_in_consecutive_stretches(categories):
    rows = captures(*categories)
    for number, (outside, inside) in enumerate(folds(rows, 5, 0)):
        assert set(rows.category[outside]) == set(rows.category[inside]) == {0, DOS}
        flood = inside[rows.category[inside] == DOS] % 100
        assert flood.tolist() == list(range(20 * number, 20 * number + 20))


@pytest.mark.parametrize(("code", "lacking"), [(0, "no attacks"), (DOS, "no benign rows")])
def test_one_class_is_not_enough(code, lacking):
    with pytest.raises(InputError, match=lacking):
        split_rows(captures(code), 0.15, 0)


def test_a_large_spool_gives_the_same_rows(monkeypatch):
    mapped = made_up_rows(50)
    monkeypatch.setattr("trainer.data.rows._MAPPED_BYTES", 0)
    spooled, index = made_up_rows(50), np.array([49, 0, 7, 7])
    assert spooled.spool is not None
    assert np.array_equal(spooled.take(index), mapped.values[index], equal_nan=True)
    assert spooled.digest() == mapped.digest()
