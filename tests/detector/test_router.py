"""Switching models and judging candidates, with no broker."""

import copy
import functools

import numpy as np
import pytest

from detector.overload import Overload
from detector.rollout.router import ModelRouter
from detector.rollout.trial_monitor import TrialMonitor
from detector.settings import DetectorSettings
from redshank.synthetic.example import SECONDS, START, example_packets
from redshank_core.rollout.messages import Order
from redshank_core.rollout.reports import Trial
from redshank_core.rollout.settings import Limits
from redshank_core.state import decode_state, encode_state
from simulation.metering import metered
from tests.detector.builders import HOME, cut, final
from tests.redshank_core.feedback.builders import incident
from tests.redshank_core.rollout.builders import flags_everything, shipped, twin


@functools.cache
def traffic():
    return metered(packet for turn in range(3) for packet in example_packets(START + turn * SECONDS))


def router_with(candidate):
    return ModelRouter(DetectorSettings(), {None: shipped(), candidate.version: candidate}.get)


def order(candidate, stage="all", **limits):
    return Order(serial=1, scope="s", by="ada", candidate=candidate.version, stage=stage, limits=limits)


def run(router, batches):
    return [each for batch in batches for each in router.process("lab", HOME, batch).incidents]


def batches(size=500):
    return list(cut(traffic(), range(size, len(traffic()), size)))


def test_a_switch_keeps_open_incidents_and_each_revision_names_its_version():
    new = twin("new")
    router = router_with(new)
    before = run(router, batches()[:10])
    router.follow(order(new))
    after = run(router, batches()[10:])
    assert {each.id for each in before} & {each.id for each in after}
    assert [{each.model_version for each in part} for part in (before, after)] == [
        {shipped().version},
        {new.version},
    ]
    unswitched = final(run(router_with(new), batches()))
    assert [(i.id, i.flow_count) for i in final(before + after)] == [(i.id, i.flow_count) for i in unswitched]


def test_a_shadow_changes_no_result_however_bad_it_is():
    loud = flags_everything()
    router = router_with(loud)
    router.follow(order(loud, "shadow", window_flows=50))
    assert run(router, batches()) == run(router_with(loud), batches())
    trial = router.trial_of("lab")
    assert trial.flagged_by_candidate == trial.flows == len(traffic())
    assert trial.agreed == trial.flagged_by_current < trial.flows


@pytest.mark.parametrize("size", [7, 500, 5000])
def test_a_loud_candidate_is_given_up_wherever_batches_are_cut_and_after_a_restore(size):
    loud = flags_everything()
    router = router_with(loud)
    router.follow(order(loud, window_flows=100))
    assert {each.model_version for each in run(router, batches(size)[:100])} == {shipped().version}
    assert "flagged over 20 more of 100" in router.trial_of("lab").failure
    restored = router_with(loud)
    restored.restore(decode_state(encode_state(router.snapshot())))
    restored.restore_segment("lab", decode_state(encode_state(router.snapshot_segment("lab"))))
    assert restored.versions == {shipped().version}
    assert run(restored, batches(size)[100:110]) == run(router, batches(size)[100:110])


@pytest.mark.parametrize(
    "answer", [lambda features: 1 / 0, lambda features: np.full((len(features), 10), np.nan)]
)
def test_a_candidate_that_fails_to_score_loses_no_flow(answer):
    broken = copy.copy(twin("broken"))
    broken.student = answer
    router = router_with(broken)
    router.follow(order(broken))
    assert run(router, batches()) == run(router_with(broken), batches())
    assert "could not score" in router.trial_of("lab").failure


def test_a_version_that_has_passed_on_all_segments_scores_alone():
    new = twin("new")
    router = router_with(new)
    router.follow(order(new, watch_hours=0.1, watch_flows=100))
    run(router, batches())
    trial = router.trial_of("lab")
    assert trial.passed and trial.seconds >= 360 and trial.flows < len(traffic())
    assert router.versions == {new.version}


def test_too_many_classifier_incidents_within_an_hour_end_a_trial():
    watch = TrialMonitor(
        trial=Trial(serial=1, candidate="c", stage="canary"), limits=Limits(incidents_per_hour=2)
    )
    opened = incident(kind="classifier", status="open")
    watch.note_incidents([opened, opened, incident(status="open"), incident(kind="classifier")])
    watch.trial.seconds += 3600
    watch.note_incidents([opened, opened])
    assert watch.decides
    watch.note_incidents([opened])
    assert not watch.decides


def test_only_a_backlog_that_does_not_shrink_is_overload():
    overload = Overload(100)

    def student_after(now, delay, student_only):
        overload.note(now, now - delay)
        return overload.calls_for_student(student_only, idle=False)

    assert not any(student_after(now, 1000 - 5 * now, False) for now in range(0, 200, 10))
    assert [student_after(now, now - 100, False) for now in (200, 210, 220, 240)] == [False] * 3 + [True]
    assert student_after(300, 50, True)
    assert not student_after(320, 20, True)


def test_the_student_scores_alone_through_a_switch_and_a_restore():
    new = twin("new")
    router, restored = router_with(new), router_with(new)
    router.use_student(True)
    router.follow(order(new))
    restored.restore(router.snapshot())
    assert restored.detector_of("lab").scorer.engine == "student"
    restored.use_student(False)
    assert restored.detector_of("lab").scorer.engine == "cascade"
