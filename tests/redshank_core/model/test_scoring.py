import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank_core.features import COLUMN, UNKNOWN_CODE
from redshank_core.model.bundle import load_bundle
from redshank_core.model.entropy import BLOCK_ROWS, WINDOW_BLOCKS, EntropyWindow, entropy
from redshank_core.model.preprocessing import Curve, Preprocessor, Scaling
from redshank_core.model.scoring import Engine, Scorer
from redshank_core.model.verdicts import Verdicts, decide
from redshank_core.state import decode_state, encode_state
from redshank_core.vocabulary import Proto
from tests.trainer.builders import labelled_values

FIELD = load_bundle("field")
VALUES = labelled_values(1200)[0]


def scale(curve, cells):
    values = np.zeros((len(cells), 42))
    values[:, COLUMN[curve.feature]] = cells
    return Preprocessor(Scaling(curves=(curve,)))(values).ravel().tolist()


def test_numbers_follow_their_curve_and_unknown_ones_are_absent():
    curve = Curve(feature="sbytes", knots=(0, 100, 1e6), scaled=(0.2, 0.6, 1))
    assert scale(curve, [0, -0.0, 50, 5e5, 1e15]) == pytest.approx([0.2, 0.2, 0.4, 0.8, 1], abs=1e-3)
    assert scale(curve, [np.nan, -1, np.inf, 1e300]) == [0, 0, 0, 0]


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_from_a_message_is_absent_without_a_warning():
    curve = Curve(feature="sbytes", knots=(0, 100), scaled=(0.2, 1))
    assert scale(curve, np.array([0x7FF0_0000_0000_0001], np.uint64).view(np.float64)) == [0]


def test_a_name_unseen_in_training_gets_the_reserved_code():
    curve = Curve(feature="proto", names=("ip", "arp"), scaled=(0.5, 1))
    assert scale(curve, [0, Proto.ARP, Proto.WPAN, Proto.TCP, UNKNOWN_CODE, np.nan]) == [0.5, 1, 0, 0, 0, 0]


def test_entropy_runs_from_0_to_1():
    assert entropy(np.array([[8, 0, 0, 0], [4, 4, 0, 0], [2, 2, 2, 2]])) == pytest.approx([0, 0.5, 1])


def test_the_window_moves_between_blocks_and_forgets_the_training_data():
    window = EntropyWindow(np.ones((1, 16)))
    entropies, block = window.advance(np.ones((BLOCK_ROWS * WINDOW_BLOCKS + 1, 1), np.float32))
    of_row = entropies[block, 0]
    assert of_row[0] == of_row[BLOCK_ROWS - 1] == pytest.approx(1)
    assert of_row[0] > of_row[BLOCK_ROWS] > of_row[-2] > of_row[-1] == 0


def test_attack_or_not_is_decided_before_the_category():
    probabilities = np.zeros((2, 10), np.float32)
    probabilities[:, :3] = (0.4, 0.35, 0.25), (0.6, 0.1, 0.3)
    assert decide(probabilities, np.arange(10)).category.tolist() == [2, 0]


@settings(max_examples=9)
@given(st.lists(st.integers(0, len(VALUES)), max_size=5), st.sampled_from(Engine))
def test_cuts_and_restarts_change_no_verdict(cuts, engine):
    parts, state = [], Scorer(FIELD).snapshot()
    for values in np.split(VALUES, sorted([0, 1, *cuts])):
        scorer = Scorer(FIELD, engine)
        scorer.restore(decode_state(encode_state(state)))
        parts.append(scorer.score(values))
        state = scorer.snapshot()
    whole, joined = Scorer(FIELD, engine).score(VALUES), Verdicts.join(parts)
    assert np.array_equal(joined.probabilities, whole.probabilities)
    assert np.array_equal(joined.category, whole.category)


def test_the_window_reaches_the_hybrid():
    flooded = Scorer(FIELD, Engine.STUDENT)
    flooded.score(np.repeat(VALUES[:1], 9000, axis=0))
    flooded.engine = Engine.HYBRID
    calm = Scorer(FIELD, Engine.HYBRID).score(VALUES[:50])
    assert not np.array_equal(flooded.score(VALUES[:50]).probabilities, calm.probabilities)


def test_another_models_window_is_not_taken_over():
    paper, field = Scorer(load_bundle("paper"), Engine.STUDENT), Scorer(FIELD)
    paper.score(VALUES)
    field.restore(paper.snapshot())
    assert field.window.current == pytest.approx(FIELD.training_entropy)


def test_the_cascade_takes_each_row_from_one_of_its_two_models():
    scorer = Scorer(FIELD)
    found = scorer.score(VALUES).probabilities
    from_hybrid = (found == Scorer(FIELD, Engine.HYBRID).score(VALUES).probabilities).all(axis=1)
    from_student = (found == Scorer(FIELD, Engine.STUDENT).score(VALUES).probabilities).all(axis=1)
    assert (from_hybrid | from_student).all()
    assert 0 < from_hybrid.sum() == scorer.hybrid_rows < len(VALUES)


def test_scoring_needs_no_training_library():
    code = (
        "import sys, numpy; from redshank_core.model import bundle, scoring;"
        "import redshank.commands.evaluate;"
        "scoring.Scorer(bundle.load_bundle('field')).score(numpy.ones((1, 42)));"
        "print(*{'torch', 'onnx', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
