"""The shipped `field` bundle, on data that it was not trained on."""

import numpy as np
import pytest

from redshank.training.generated import EPISODES, generated_parts
from redshank.training.inputs import read_rows
from redshank_core.features import COLUMN, MISSING_FEATURES
from redshank_core.model.bundle import load_bundle
from redshank_core.model.scoring import Engine, Scorer
from redshank_core.vocabulary import CATEGORIES
from trainer.data.rows import collect
from trainer.evaluation.evaluate import evaluate, shuffled
from trainer.evaluation.metrics import confusion_matrix, headline

FIELD = load_bundle("field")
DOS = CATEGORIES.index("DoS")


@pytest.fixture(scope="module")
def fresh():
    return collect(generated_parts(range(EPISODES, EPISODES + 26)))


@pytest.fixture(scope="module")
def official(data):
    return read_rows([data / "unsw/test-set.csv.gz"], print)


def test_it_keeps_its_figures_on_the_official_test_set(official):
    clean = evaluate(FIELD, official)
    assert clean["binary"]["accuracy"] >= 0.85
    assert clean["multiclass"]["macro_f1"] >= 0.43
    corrupted = evaluate(FIELD, official, corrupted=True)
    assert clean["binary"]["accuracy"] - corrupted["binary"]["accuracy"] <= 0.015


def test_the_cascade_agrees_with_the_hybrid(official):
    order = shuffled(official, 0)
    cascade, hybrid = (
        Scorer(FIELD, e).score(official.values[order]).category for e in (Engine.CASCADE, Engine.HYBRID)
    )
    assert np.mean((cascade == 0) == (hybrid == 0)) >= 0.995
    ours, theirs = (headline(confusion_matrix(official.category[order], each)) for each in (cascade, hybrid))
    assert ours["multiclass"]["macro_f1"] >= theirs["multiclass"]["macro_f1"] - 0.01


@pytest.mark.parametrize("zeek", [False, True])
def test_it_tells_new_generated_scenes_apart(fresh, zeek):
    values = fresh.values.copy()
    if zeek:
        values[:, [COLUMN[name] for names in MISSING_FEATURES.values() for name in names]] = np.nan
    flagged = Scorer(FIELD).score(values).category != 0
    assert flagged[fresh.category == 0].mean() < 0.03
    assert flagged[fresh.category != 0].mean() > 0.9


def test_a_flood_in_the_window_hides_no_other_attack(fresh):
    others = fresh.values[(fresh.category != 0) & (fresh.category != DOS)]
    flood = np.repeat(fresh.values[fresh.category == DOS][:1], 10_000, axis=0)
    scorer = Scorer(FIELD, Engine.STUDENT)
    scorer.score(flood)
    assert scorer.window.current.max() == 0
    scorer.engine = Engine.HYBRID
    calm = Scorer(FIELD, Engine.HYBRID).score(others).category != 0
    assert (scorer.score(others).category != 0)[calm].mean() >= 0.99


def test_a_flood_is_explained_by_its_counts(fresh):
    scorer = Scorer(FIELD)
    weights = scorer.explain(fresh.values[fresh.category == DOS][::10])
    assert weights.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert weights.mean(axis=0).argmax() in {
        column for name, column in COLUMN.items() if name.startswith("ct_")
    }
    assert not weights[:, COLUMN["sttl"]].any()
    assert scorer.snapshot()["window"]["rows"] == 0
