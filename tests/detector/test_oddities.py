from pathlib import Path

import numpy as np
import pytest

from detector.incidents.oddities import WORDS, oddities
from redshank.pipeline import read_features
from redshank_core.features import CATEGORICAL, FeatureBatch
from redshank_core.model.bundle import load_bundle
from redshank_core.model.inputs import NAMED_INPUTS, SHAPE_PARTS, model_inputs
from redshank_core.model.scoring import Scorer

RECORDED = Path(__file__).parents[1] / "recorded"


class Blames(Scorer):
    def __init__(self, name):
        super().__init__(load_bundle("field"))
        self.weights = np.array([[each == name for each in (*NAMED_INPUTS, *SHAPE_PARTS)]], float)

    def explain(self, values):
        return self.weights


def largest_flow(case):
    batch = FeatureBatch.join(list(read_features([str(RECORDED / f"{case}.pcap.gz")])))
    return model_inputs(batch.values, batch.flows)[batch.flows["src_payload"].argmax()].astype(float)


def test_every_input_has_words_that_are_not_its_name():
    assert {*WORDS, *CATEGORICAL} == set(NAMED_INPUTS)
    assert not [each for pair in WORDS.values() for each in pair if "_" in each or " " not in each]


@pytest.mark.parametrize(("size", "meaning"), [(1, "little data sent"), (1e8, "much data sent")])
def test_the_words_say_on_which_side_of_the_usual_a_value_lies(size, meaning):
    (found,) = oddities(Blames("sbytes"), np.full(42, size))
    assert (found.name, found.value, found.meaning) == ("sbytes", size, meaning)


@pytest.mark.parametrize(
    ("part", "meaning"),
    [
        ("byte_profile", "plain text both ways"),
        ("first_packets", "the sizes and timing of its request and answer"),
    ],
)
def test_a_shape_is_told_as_what_it_looks_like(part, meaning):
    (found,) = oddities(Blames(part), largest_flow("exploit/injection-probe"))
    assert (found.value, found.meaning) == (None, meaning)
