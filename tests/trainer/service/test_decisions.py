"""When the retrainer trains, what it lets through, and how far it promotes."""

from unittest.mock import Mock

import numpy as np
import pytest

from redshank_core.feedback.actions import Retrain
from redshank_core.flows import SECOND
from redshank_core.model.inputs import widened
from redshank_core.rollout.messages import Order
from redshank_core.rollout.reports import Drift, Trial
from tests.redshank_core.rollout.builders import segment
from trainer.data.rows import Part, Source
from trainer.service import gate
from trainer.service.gate import judge
from trainer.service.promotion import is_busy, next_stage
from trainer.service.reservoir import SAMPLE
from trainer.service.schedule import Schedule
from trainer.service.settings import RetrainerSettings
from trainer.service.site import judged_until

DAY, VERSION = 86_400, "field-0123456789abcdef"


def on_trial(name, flows=1000, **fields):
    return segment(name, trial=Trial(serial=1, candidate=VERSION, stage="shadow", flows=flows, **fields))


def order(stage, automatic=True, **fields):
    return Order(serial=1, scope="s", by="r", candidate=VERSION, stage=stage, automatic=automatic, **fields)


@pytest.fixture
def faults(monkeypatch):
    """A row is a number, and a model is the numbers that it flags."""
    monkeypatch.setattr(gate, "flagged", lambda bundle, values: bundle.flags(values[:, 0]))
    monkeypatch.setattr(gate, "missed_attacks", lambda *_: "")

    def rows(numbers, category):
        return Part(widened(np.array(numbers)[:, None]), np.full(len(numbers), category), Source(name=""))

    def model(attacks=100, alarms=5, mistaken=True, suspects=10):
        flagged = [*range(attacks), *range(200, 200 + alarms), *[300] * mistaken, *range(400, 400 + suspects)]
        return Mock(version="first", flags=lambda numbers: np.isin(numbers, flagged))

    def of(candidate, current=None, ancestor=None, margin=0.05):
        datasets = Mock(
            corrections=[rows([300], 0)],
            later=rows(range(200, 300), 0).values,
            examination=rows(range(100), 4),
        )
        models = (
            model(**{"mistaken": False} | candidate),
            model(**current or {}),
            model(**ancestor or current or {}),
        )
        return "; ".join(judge(*models, datasets, rows(range(400, 410), 0).values, [], margin).faults)

    return of


def test_the_gate_wants_a_mistake_put_right_no_more_false_flags_and_no_attack_lost(faults):
    assert not faults({})
    assert faults({"mistaken": True}) == "has put right none of the mistakes"
    assert faults({"alarms": 6}) == "flags 6 of the 100 latest benign flows against 5"
    assert faults({"attacks": 94}) == "finds 94.0% of Exploits against 100.0%"
    assert faults({"suspects": 8}) == "flags 8 flows of this site's incidents against 10"


def test_small_losses_of_recall_do_not_add_up(faults):
    first, current, worse = ({"attacks": each} for each in (100, 96, 92))
    assert not faults(worse, current)
    assert "for its ancestor" in faults(worse, current, first)
    assert not faults(current, current, first, 0.01)


def test_what_came_after_a_segment_had_ended_is_not_taken_as_judged():
    samples = np.zeros(2, SAMPLE)
    samples["segment"], samples["stored"], samples["end"] = "hall", [10, 20], [SECOND, DAY * SECOND]
    assert judged_until(samples, segment("hall", packet_time=None, last_seen=10)) == 1


def test_it_trains_on_request_on_schedule_and_once_drift_can_be_presumed_benign(tmp_path):
    schedule, settings, log = Schedule.load(tmp_path / "s", now=0), RetrainerSettings(), [Retrain(by="ada")]
    assert [schedule.reason(days * DAY, [], {}, settings) for days in (1, 2)] == [None, "scheduled"]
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
