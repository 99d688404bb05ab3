import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from redshank_core.model.verdicts import decide
from trainer.evaluation.metrics import mcnemar, measure


@pytest.fixture(scope="module")
def case():
    random = np.random.default_rng(0)
    truth = random.choice([0, 0, 0, 1, 3, 4, 7], 2000)
    scores = np.exp(random.normal(0, 1, (2000, 10)) + 3 * np.eye(10)[truth])
    # Rounded, so that scores tie.
    verdicts = decide((scores / scores.sum(axis=1, keepdims=True)).round(2).astype(np.float32), np.ones(10))
    return truth, verdicts, measure(truth, verdicts)


def test_the_figures_are_scikit_learns(case):
    truth, verdicts, figures = case
    attack, flagged = truth > 0, verdicts.category > 0
    binary = reference.precision_recall_fscore_support(attack, flagged, average="binary")
    macro = reference.precision_recall_fscore_support(
        truth, verdicts.category, labels=np.unique(truth), average="macro"
    )
    expected = dict(zip(("precision", "recall", "f1"), binary, strict=False)) | {
        "accuracy": reference.accuracy_score(attack, flagged),
        "fpr": flagged[~attack].mean(),
        "fnr": 1 - flagged[attack].mean(),
        "roc_auc": reference.roc_auc_score(attack, verdicts.attack_probability),
        "pr_auc": reference.average_precision_score(attack, verdicts.attack_probability),
    }
    assert {name: figures["binary"][name] for name in expected} == pytest.approx(expected)
    accuracy = reference.accuracy_score(truth, verdicts.category)
    assert list(figures["multiclass"].values()) == pytest.approx([accuracy, *macro[:3]])
    assert figures["per_class"]["DoS"]["recall"] == pytest.approx((verdicts.category[truth == 3] == 3).mean())


def test_the_bootstrap_interval_is_that_of_a_proportion(case):
    accuracy = case[2]["binary"]["accuracy"]
    margin = 1.96 * np.sqrt(accuracy * (1 - accuracy) / 2000)
    assert case[2]["intervals"]["binary"]["accuracy"] == pytest.approx(
        [accuracy - margin, accuracy + margin], abs=0.003
    )


def test_benign_rows_alone_have_no_roc_area(case):
    truth, verdicts, figures = case
    benign = measure(truth[truth == 0], verdicts[truth == 0])["binary"]
    assert (benign["roc_auc"], benign["fpr"]) == (None, figures["binary"]["fpr"])


@pytest.mark.parametrize(
    ("first", "second", "p_value"),
    [(60, 35, stats.chi2.sf(24**2 / 95, 1)), (9, 2, stats.binomtest(2, 11).pvalue), (0, 0, 1)],
)
def test_mcnemar(first, second, p_value):
    right = np.repeat([[True, False, True], [False, True, True]], [first, second, 50], axis=1)
    assert mcnemar(*right)["p_value"] == pytest.approx(p_value)
