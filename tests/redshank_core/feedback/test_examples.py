"""What a mark keeps of its incident's flows."""

import numpy as np
import pytest

from redshank_core.errors import InputError
from redshank_core.feedback.actions import MAX_EXAMPLES, examples_of, read_action, without_examples
from redshank_core.model.inputs import INPUT_WIDTH
from tests.redshank_core.feedback.builders import incident, mark


def test_every_input_is_kept_and_the_fullest_mark_fits_a_message():
    inputs = np.random.default_rng(0).random((MAX_EXAMPLES, INPUT_WIDTH), np.float32)
    inputs[::2, [3, 50]] = np.nan
    text = mark(incident(), True, **examples_of(np.tile(inputs, (2, 1)))).model_dump_json()
    values = read_action(text).values
    order, expected = values[:, 0].argsort(), inputs[inputs[:, 0].argsort()]
    np.testing.assert_allclose(values[order], expected, atol=1e-3)
    assert len(text) < 500_000
    assert len(without_examples(read_action(text)).model_dump_json()) < 1000


def test_a_mark_of_the_first_release_has_the_features_and_all_else_unknown():
    text = mark(incident(), True, examples=[[1] * 42]).model_dump_json()
    (row,) = read_action(text).values
    assert "contents" not in text and (row[:42] == 1).all() and np.isnan(row[42:]).all()


@pytest.mark.parametrize("contents", ['["AAAA"]', '["AAAAAAA="]', '["AAAAAAAA", "AAAAAAAA"]'])
def test_damaged_contents_are_refused(contents):
    text = mark(incident(), True, examples=[[1] * 42]).model_dump_json()
    with pytest.raises(InputError, match="contents"):
        read_action(f'{text[:-1]}, "contents": {contents}}}')


def test_a_category_is_taken_as_people_write_it():
    assert mark(incident(), True, category="C&C").category == "Backdoor"
    with pytest.raises((InputError, ValueError), match="false instead"):
        mark(incident(), True, category="benign")
