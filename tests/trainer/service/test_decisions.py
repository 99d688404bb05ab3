"""When the retrainer trains, what it lets through, and how far it promotes."""

import numpy as np

from redshank_core.feedback.actions import Retrain
from redshank_core.flows import SECOND
from redshank_core.rollout.messages import Order
from redshank_core.rollout.reports import Drift, Trial
from redshank_core.vocabulary import NORMAL
from tests.redshank_core.rollout.builders import field, flags_everything, flags_nothing, segment, twin
from trainer.service import gate
from trainer.service.datasets import Datasets, judged_until
from trainer.service.gate import judge
from trainer.service.promotion import is_busy, next_stage
from trainer.service.rehearsal import LEAST_ROWS, read_mixture, rehearsal_part
from trainer.service.reservoir import SAMPLE
from trainer.service.schedule import Schedule
from trainer.service.settings import RetrainerSettings

DAY, VERSION = 86_400, "field-0123456789abcdef"


def on_trial(name, flows=1000, **fields):
    return segment(name, trial=Trial(serial=1, candidate=VERSION, stage="shadow", flows=flows, **fields))


def order(stage, automatic=True, **fields):
    return Order(serial=1, scope="s", by="r", candidate=VERSION, stage=stage, automatic=automatic, **fields)


def test_the_gate_wants_no_more_false_positives_and_no_class_lost():
    part = rehearsal_part()
    attack = np.flatnonzero(part.category != NORMAL)[::5]
    datasets = Datasets(
        None, part.values[part.category == NORMAL][:300], part.values[attack], part.category[attack]
    )

    def faults(candidate):
        return "; ".join(judge(candidate, field(), field(), datasets, [], 0.05).faults)

    assert not faults(twin("same"))
    assert faults(flags_everything()).startswith("flags 100.00% of 300 later benign flows")
    assert "finds 0.0% of Exploits" in faults(flags_nothing())


def test_small_losses_of_recall_do_not_add_up(monkeypatch):
    first, current, worse, same = (twin(name) for name in "abcd")
    found = {first: 100, current: 96, worse: 92, same: 96}
    monkeypatch.setattr(gate, "flagged", lambda bundle, values: values < found[bundle])
    datasets = Datasets(None, np.full(10, 100), np.arange(100), np.ones(100, int))
    assert not judge(worse, current, current, datasets, [], 0.05).faults
    assert "for its ancestor" in judge(worse, current, first, datasets, [], 0.05).faults[0]
    assert not judge(same, current, first, datasets, [], 0.01).faults


def test_each_rehearsal_component_stands_for_dozens_of_rows_or_for_a_whole_class():
    mixture, part = read_mixture(), rehearsal_part()
    alone = np.bincount(mixture["category"])[mixture["category"]] == 1
    assert (mixture["rows"][~alone] >= LEAST_ROWS).all()
    assert np.bincount(part.category, minlength=10).min() >= 60 and np.isfinite(part.values).all()
    assert np.array_equal(part.values, rehearsal_part().values)


def test_what_came_after_a_segment_had_ended_is_not_taken_as_judged():
    samples = np.zeros(2, SAMPLE)
    samples["segment"], samples["stored"], samples["end"] = "hall", [10, 20], [SECOND, DAY * SECOND]
    assert judged_until(samples, segment("hall", packet_time=None, last_seen=10)) == 1


def test_it_trains_on_request_on_schedule_and_once_drift_can_be_presumed_benign(tmp_path):
    schedule, settings, log = Schedule.load(tmp_path / "s", now=0), RetrainerSettings(), [Retrain(by="ada")]
    assert schedule.reason(1, log, {}, settings) == "asked for by ada"
    schedule.finish(1, log, "done")
    assert schedule.reason(6 * DAY, log, {}, settings) is None
    assert schedule.reason(8 * DAY, log, {}, settings) == "scheduled"
    drift = Drift(
        time=DAY, drifting=True, from_past={}, from_training={}, score_from_past=1, score_from_training=1
    )
    schedule.note_drift([segment("hall", drift=drift)])
    schedule.save(tmp_path / "s")
    schedule = Schedule.load(tmp_path / "s", now=DAY)
    assert schedule.reason(2 * DAY, log, {"hall": 1.5 * DAY}, settings) is None
    assert schedule.reason(2 * DAY, log, {"hall": 2 * DAY}, settings) == "drift on hall"
    schedule.finish(2 * DAY, log, "too early", schedule.ripe({"hall": DAY}, settings))
    assert schedule.reason(3 * DAY, log, {"hall": 2 * DAY}, settings) == "drift on hall"
    schedule.finish(3 * DAY, log, "done", ["hall"])
    schedule.note_drift([segment("hall", drift=drift)])
    assert schedule.reason(4 * DAY, log, {"hall": 4 * DAY}, settings) is None


def test_automatic_promotion_takes_one_passed_stage_at_a_time():
    quiet = [on_trial("hall", 5000, passed=True), on_trial("yard")]
    assert next_stage(order("shadow"), quiet, ()) == ("canary", ["hall"])
    assert next_stage(order("canary", segments=["hall"]), quiet, ()) == ("all", ())
    assert next_stage(order("shadow"), quiet, ["yard"]) is None
    assert next_stage(order("shadow", automatic=False), quiet, ()) is None
    ended = on_trial("file", 9000, passed=True).model_copy(update={"packet_time": None})
    assert next_stage(order("shadow"), [*quiet, ended], ()) == ("canary", ["hall"])
    for trouble in ({"flagged_by_candidate": 11}, {"failure": "errors"}):
        assert next_stage(order("shadow"), [quiet[0], on_trial("yard", **trouble)], ()) is None


def test_a_new_candidate_replaces_only_the_retrainers_own_shadow():
    assert not is_busy(order("shadow"), [])
    assert is_busy(order("shadow", automatic=False), []) and is_busy(order("canary"), [])
    assert is_busy(order("all"), [on_trial("hall"), on_trial("yard", passed=True)])
    assert not is_busy(order("all"), [on_trial("hall", passed=True)])
