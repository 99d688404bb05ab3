import numpy as np
import pytest

from redshank_core.errors import InputError
from redshank_core.features import COLUMN
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.inputs import INPUT_WIDTH
from redshank_core.state import encode_state
from trainer.data.rows import Part, Source, collect
from trainer.rehearsal import LEAST_ROWS, REHEARSAL, draw, fit_mixture, read_mixture, with_mixture

SBYTES, PROTO = COLUMN["sbytes"], COLUMN["proto"]


def part(count, category, size, proto, group, width=INPUT_WIDTH):
    random = np.random.default_rng(size)
    values = np.full((count, width), 0.5, np.float32)
    values[:, SBYTES], values[:, PROTO] = (size * random.uniform(1, 2, count)).round(), proto
    values[:, COLUMN["dur"]] = random.random(count)
    return Part(values, np.full(count, category), Source(name="test"), group)


def fitted(*parts):
    rows = collect(parts)
    return rows, fit_mixture(rows, np.arange(len(rows)))


def test_drawn_rows_are_like_those_of_their_class_and_none_is_a_real_one():
    rows, mixture = fitted(part(400, 0, 100, 17, None, 42), part(400, 2, 90_000, 6, "shell"))
    values, category = draw(mixture, 500, np.random.default_rng(0))
    table, shell = values[category == 0], values[category == 2]
    assert (set(table[:, PROTO]), set(shell[:, PROTO])) == ({17}, {6})
    assert 80 < table[:, SBYTES].min() < table[:, SBYTES].max() < 250 < 70_000 < shell[:, SBYTES].min()
    assert np.isnan(table[:, 42:]).all() and (shell[:, -1] == 0.5).all()
    assert not {row.tobytes() for row in values} & {row.tobytes() for row in rows.values}


def test_a_few_different_rows_leave_no_trace_however_often_they_repeat():
    few = part(LEAST_ROWS - 1, 3, 500, 6, "rare")
    _, mixture = fitted(part(100, 0, 100, 17, "home"), *[few] * 50)
    assert set(mixture["category"]) == {0} and mixture["rows"].min() >= LEAST_ROWS


def test_a_large_source_does_not_crowd_out_a_small_one():
    _, mixture = fitted(part(20_000, 3, 100, 17, "flood"), part(40, 3, 90_000, 6, "slow"))
    values, _ = draw(mixture, 1000, np.random.default_rng(0))
    assert (values[:, PROTO] == 6).mean() > 0.03


def test_a_bundle_hands_its_mixture_on_and_a_strange_one_is_refused():
    _, mixture = fitted(part(100, 0, 100, 17, "home"))
    parent = with_mixture(load_bundle("paper"), mixture, None)
    assert read_mixture(with_mixture(parent, mixture, parent)).tobytes() == 2 * mixture.tobytes()
    strange = Bundle.seal(parent.manifest, parent.files | {REHEARSAL: encode_state({"components": 1})})
    with pytest.raises(InputError, match=REHEARSAL):
        read_mixture(strange)
