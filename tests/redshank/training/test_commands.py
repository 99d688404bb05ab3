import json
import re

import pytest

from redshank.synthetic.packets import pcap
from redshank.synthetic.training.episodes import episode
from redshank.training.inputs import read_rows
from redshank_core.state import decode_state
from tests.command import redshank
from tests.trainer.builders import csv_text, records
from trainer.data.rows import sample


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "train.csv").write_text(csv_text(records(300)))
    (folder / "<b>test.csv").write_text(csv_text(records(300)[:25] + records(100, seed=1)))
    (folder / "site.pcap").write_bytes(pcap(episode(0).packets))
    return folder


def test_train_then_evaluate(folder):
    data = (folder / "train.csv", f"../{folder.name}/site.pcap", "--label", "benign")
    trained = redshank("train", *data, "-o", "model", "--epochs", 2, cwd=folder)
    assert trained.returncode == 0, trained.stderr
    assert "Epoch 2 of 2" in trained.stderr
    card = (folder / "model/CARD.md").read_text()
    assert "redshank train train.csv site.pcap --label benign -o model --epochs 2" in card
    assert not (folder / "model/checkpoint.npz").exists()

    figures = json.loads(
        redshank("evaluate", "<b>test.csv", "--model", "model", "--format", "json", cwd=folder).stdout
    )
    assert figures["model_version"] == trained.stdout.split()[0]
    assert (figures["rows"], figures["rows_shared_with_training"]) == (125, 25)
    assert {"accuracy", "fpr", "fnr", "roc_auc", "pr_auc"} <= set(figures["binary"])
    table = redshank("evaluate", "<b>test.csv", "--model", "model", cwd=folder).stdout
    assert re.search(rf"Macro-F1 +{figures['multiclass']['macro_f1']:.2%}", table)


def test_a_model_from_too_little_data_and_under_a_shipped_name_gets_both_notes(folder, tmp_path):
    (tmp_path / "few.csv").write_text(csv_text(records(60)))
    trained = redshank("train", "few.csv", "--output", "field", "--epochs", 1, cwd=tmp_path)
    assert "so few validation rows" in trained.stderr
    assert "--model ./field" in trained.stderr


def test_figures_that_need_attacks_are_not_shown_as_zero_without_any(folder):
    table = redshank("evaluate", "site.pcap", "--label", "benign", cwd=folder).stdout
    assert re.search(r"Binary recall +n/a", table)
    assert re.search(r"False-positive rate +\d", table)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_the_output_of_features_trains_like_its_capture(folder, form):
    assert (
        redshank("features", "site.pcap", "--format", form, "--output", f"site.{form}", cwd=folder).returncode
        == 0
    )
    table, capture = (read_rows([folder / name], print, "benign") for name in (f"site.{form}", "site.pcap"))
    assert table.values[:, :42] == pytest.approx(capture.values[:, :42], rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "lost.csv", "-o", "none"), "lost.csv: no such file"),
        (("train", "train.csv", "-o", "none", "--epochs", 0), "trainer.epochs"),
        (("evaluate", "site.pcap"), "--label benign"),
        (("evaluate", "train.csv", "./train.csv"), "train.csv is named 2 times"),
    ],
)
def test_bad_input_gets_one_line(folder, arguments, message):
    result = redshank(*arguments, cwd=folder)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr
    assert not (folder / "none").exists()


def test_a_quick_study_reports_everything_and_resumes(folder):
    (folder / "more.csv").write_text(csv_text(records(1975, seed=2)))
    command = ("study", "train.csv", "--test", "<b>test.csv", "--test", "more.csv", "--preset", "quick")
    first = redshank(*command, cwd=folder)
    assert first.returncode == 0, first.stderr
    figures, page = (
        json.loads((folder / "study/figures.json").read_text()),
        (folder / "study/report.html").read_text(),
    )
    assert (len(figures["ablation"]), len(figures["mcnemar"]), len(figures["severity"])) == (11, 6, 5)
    assert len(figures["cross_validation"]["binary.accuracy"]["values"]) == 5
    assert figures["lightgbm"]["LightGBM, field columns"]["binary.accuracy"]["mean"] > 0.95
    kept = (
        sample(read_rows([folder / "<b>test.csv", folder / "more.csv"], print), 2000).values[:, :42].tolist()
    )
    copied = read_rows([folder / "train.csv"], print).values[:25, :42].tolist()
    assert figures["data"]["test_rows_also_in_training"] == sum(row in kept for row in copied) > 0
    assert [source[:15] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png;"] * 5
    assert len(figures["field"]) == 2
    assert "Tested on a sample of 2,000 of the 2,100 rows" in page
    assert "99.99" in page
    assert "&lt;b&gt;test.csv" in page

    next((folder / "study/runs").iterdir()).unlink()
    again = redshank(*command, cwd=folder)
    assert len(again.stderr.splitlines()) == 1
    assert json.loads((folder / "study/figures.json").read_text()) == figures

    hybrids = [
        path for path in (folder / "study/runs").iterdir() if "history" in decode_state(path.read_bytes())
    ]
    for path in hybrids[:3]:
        path.unlink()
    in_parallel = redshank(*command, "--jobs", "2", cwd=folder)
    assert in_parallel.stderr.splitlines() == [f"{done} of 21 models" for done in range(22)]
    assert json.loads((folder / "study/figures.json").read_text()) == figures


def test_only_a_unsw_nb15_table_is_scored_by_field_unless_a_model_is_named(folder):
    def profile(*arguments):
        figures = json.loads(redshank("evaluate", *arguments, "--format", "json", cwd=folder).stdout)
        return figures["model_version"].partition("-")[0]

    assert profile("train.csv") == "field"
    assert profile("train.csv", "--model", "open") == profile("site.pcap", "--label", "benign") == "open"
