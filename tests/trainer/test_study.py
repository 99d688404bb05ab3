"""What a study trains, and what it concludes. `test_commands` runs a whole one."""

import multiprocessing

import numpy as np
import pytest

from tests.trainer.builders import made_up_rows
from trainer.fitting import CPU, no_progress
from trainer.settings import TrainerSettings
from trainer.study.figures import study_figures
from trainer.study.parallel import train_ahead
from trainer.study.plan import FULL, Preset, make_plan
from trainer.study.report import render_report
from trainer.study.runs import Runs


def settings_of(recipe):
    dump = recipe.model_dump()
    return dump.pop("network") | dump


def test_each_variant_changes_one_setting_and_keeps_the_seeds():
    plan = make_plan(TrainerSettings(profile="paper"), Preset.FULL)
    for name, recipes in plan.ablation.items():
        for variant, full in zip(recipes, plan.ablation[FULL], strict=True):
            changed = [key for key, value in settings_of(full).items() if settings_of(variant)[key] != value]
            assert len(changed) == (name != FULL), name
    assert len(plan.distinct_recipes()) == 11 * 3 + 3 + 2 * 3


class Scripted(Runs):
    """Misses 10 attacks and the seed's number more, and as many more again as is said here."""

    MORE_MISSED = {"No CNN": 3, "No DNN": -3, "No BiLSTM": 2}  # noqa: RUF012
    MORE_MISSED_WHEN_CORRUPTED = {"No consistency loss": 3}  # noqa: RUF012

    def missing(self, count):
        category = self.truth.copy()
        category[np.flatnonzero(category)[:count]] = 0
        return {"category": category, "attack_probability": (category > 0) * 1.0, "truth": self.truth}

    def hybrid(self, name, recipe):
        missed = 10 + recipe.seed + self.MORE_MISSED.get(name, 0)
        corrupted = self.missing(missed + self.MORE_MISSED_WHEN_CORRUPTED.get(name, 0))["category"]
        rest = {"corrupted_category": corrupted, "history": [], "parameters": 1, "attention": None}
        return self.missing(missed) | rest

    def fold(self, *_):
        return self.missing(0)

    lightgbm = fold


def test_a_mechanism_helps_or_hurts_only_where_the_seeds_do_not_overlap(tmp_path):
    rows = made_up_rows(128)
    runs = Scripted(rows, rows, tmp_path, CPU, no_progress)
    figures = study_figures(make_plan(TrainerSettings(), Preset.FULL), runs, rows)
    accuracy = {name: each["binary.accuracy"] for name, each in figures["mechanisms"].items()}
    assert accuracy["No CNN"] == {"change": pytest.approx(3 / 128), "verdict": "helps"}
    assert accuracy["No DNN"]["verdict"] == "hurts"
    assert accuracy["No BiLSTM"]["verdict"] == "no clear effect"
    assert figures["mechanisms"]["No consistency loss"]["corruption_loss"]["verdict"] == "helps"
    assert figures["ablation"][FULL]["binary.accuracy"]["sd"] == pytest.approx(1 / 128)
    page = render_report(figures)
    assert '+2.34, <span class="helps">' in page


def test_a_killed_worker_is_reported_in_words(tmp_path, monkeypatch):
    def kill_workers(futures):
        futures = list(futures)
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        return futures

    others = set(multiprocessing.active_children())
    monkeypatch.setattr("trainer.study.parallel.as_completed", kill_workers)
    rows, settings = made_up_rows(20), TrainerSettings()
    runs = Runs(rows, rows, tmp_path, CPU, no_progress)
    with pytest.raises(ChildProcessError, match="fewer --jobs"):
        train_ahead(make_plan(settings, Preset.QUICK), runs, settings, 1)
