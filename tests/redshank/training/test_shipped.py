"""The shipped bundles for real networks. UNSW-NB15's test set is measured by hand, once, and never here."""

import json

import numpy as np
import pytest

from benchmarks.model.cases import Scores, read_traffic
from benchmarks.recorded import RECORDED
from detector.settings import DetectorSettings
from redshank.training.generated import EPISODES, generated_parts
from redshank.training.inputs import read_rows
from redshank_core.features import COLUMN, MISSING_FEATURES
from redshank_core.model.bundle import load_bundle
from redshank_core.model.scoring import Engine, Scorer
from redshank_core.vocabulary import CATEGORIES
from trainer.data.rows import collect
from trainer.evaluation.evaluate import shuffled
from trainer.evaluation.metrics import confusion_matrix, headline

DOS = CATEGORIES.index("DoS")
THRESHOLD = ("caution", "caution_without_data")
FREE_TERMS = {"Apache-2.0", "BSD-3-Clause", "CC-BY-4.0", "MIT", "Unlicense"}


@pytest.fixture(scope="module", params=["open", "field"])
def bundle(request):
    return load_bundle(request.param)


@pytest.fixture(scope="module")
def fresh():
    return collect(generated_parts(range(EPISODES, EPISODES + 26)))


@pytest.fixture(scope="module")
def recorded():
    return list(read_traffic(RECORDED, "cases.tsv"))


def record_of(name):
    return json.loads(load_bundle(name).files["training.json"])


def test_open_has_fields_recipe_and_only_data_that_is_free_for_any_use():
    ours, theirs = record_of("open"), record_of("field")
    assert {source["terms"] for source in ours["sources"]} <= FREE_TERMS
    assert not ours["inherited_sources"]
    assert ours["recipe"] == theirs["recipe"] | {key: ours["recipe"][key] for key in THRESHOLD} | {
        "profile": "open"
    }
    assert all(source in theirs["sources"] for source in ours["sources"])


def test_it_flags_most_quiet_attacks_in_recordings_that_it_was_not_trained_on(bundle, recorded):
    scores = Scores.of(recorded, [Scorer(bundle).score(each.inputs).attack_probability for each in recorded])
    assert scores.found() >= len(scores.attacks) / 2


@pytest.mark.parametrize("files", ["benign/iot23/*.labeled", "benign/iot23/*.pcap", "benign/uclouvain/*"])
def test_the_default_is_quiet_on_networks_that_it_was_not_trained_on(data, files):
    bundle = load_bundle(DetectorSettings().model)
    rows = read_rows(sorted(data.glob(files)), print, "benign")
    assert np.mean(Scorer(bundle).score(rows.values).category != 0) <= 0.01


def test_the_default_is_as_quiet_on_flows_of_the_42_features_alone(data):
    """As a sensor of 0.1.0 sends them, and as `redshank features` writes them."""
    rows = read_rows(sorted(data.glob("home/*.pcap")), print, "benign")
    verdicts = Scorer(load_bundle(DetectorSettings().model)).score(rows.values[:, : len(COLUMN)])
    assert np.mean(verdicts.category != 0) <= 0.01


def test_the_cascade_agrees_with_the_hybrid(data):
    field, rows = load_bundle("field"), read_rows([data / "unsw/training-sample.csv.gz"], print)
    order = shuffled(rows, 0)
    cascade, hybrid = (
        Scorer(field, e).score(rows.values[order]).category for e in (Engine.CASCADE, Engine.HYBRID)
    )
    assert np.mean((cascade == 0) == (hybrid == 0)) >= 0.995
    ours, theirs = (headline(confusion_matrix(rows.category[order], each)) for each in (cascade, hybrid))
    assert ours["multiclass"]["macro_f1"] >= theirs["multiclass"]["macro_f1"] - 0.01


@pytest.mark.parametrize("zeek", [False, True])
def test_it_tells_new_generated_scenes_apart(bundle, fresh, zeek):
    values = fresh.values.copy()
    if zeek:
        values[:, [COLUMN[name] for names in MISSING_FEATURES.values() for name in names]] = np.nan
        values[:, len(COLUMN) :] = np.nan
    flagged = Scorer(bundle).score(values).category != 0
    assert flagged[fresh.category == 0].mean() < 0.03
    assert flagged[fresh.category != 0].mean() > 0.9


def test_a_flood_in_the_window_hides_no_other_attack(bundle, fresh):
    others = fresh.values[(fresh.category != 0) & (fresh.category != DOS)]
    flood = np.repeat(fresh.values[fresh.category == DOS][:1], 10_000, axis=0)
    scorer = Scorer(bundle, Engine.STUDENT)
    scorer.score(flood)
    assert scorer.window.current.max() == 0
    scorer.engine = Engine.HYBRID
    calm = Scorer(bundle, Engine.HYBRID).score(others).category != 0
    assert (scorer.score(others).category != 0)[calm].mean() >= 0.99


def test_a_flood_is_explained_by_its_counts(bundle, fresh):
    scorer = Scorer(bundle)
    weights = scorer.explain(fresh.values[fresh.category == DOS][::10])
    assert weights.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert weights.mean(axis=0).argmax() in {
        column for name, column in COLUMN.items() if name.startswith("ct_")
    }
    assert not weights[:, COLUMN["sttl"]].any()
    assert scorer.snapshot()["window"]["rows"] == 0
