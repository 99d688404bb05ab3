"""Each counter against a plain sum, wherever the flows are cut."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.context.flows import Flows
from detector.engine.distinct import DistinctCount
from detector.engine.fading import FadingCount
from detector.engine.history import History
from detector.engine.rhythm import Rhythm
from detector.flow_layout import VIEW
from detector.incidents.case import Case

EVENTS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(1, 3), st.integers(1, 12)), min_size=1, max_size=40
)


def flows_of(events):
    """Each is a gap in seconds, a sender and a receiver."""
    views = np.zeros(len(events), VIEW)
    gaps, views["sender"], views["receiver"] = np.array(events).T
    views["now"] = views["at"] = views["until"] = 10**8 + np.cumsum(gaps)
    views["flows"], views["service"] = 1, 1
    return Flows(views, views, views)


def in_parts(flows, place, read):
    edges = [0, min(place, len(flows)), len(flows)]
    return np.concatenate([read(flows.take(np.arange(*part))) for part in itertools.pairwise(edges)]).tolist()


def so_far(flows):
    """For each flow, its sender's flows up to and including it."""
    return [flows.views[: n + 1][flows.sender[: n + 1] == flows.sender[n]] for n in range(len(flows))]


@given(EVENTS, st.integers(0, 40))
def test_a_fading_count_is_the_sum_of_faded_amounts(events, place):
    flows, count = flows_of(events), FadingCount(300)
    levels = in_parts(flows, place, lambda part: count.add(part, by=part.sender).level)
    assert levels == pytest.approx([np.exp((own["at"] - own["at"][-1]) / 300).sum() for own in so_far(flows)])


def test_a_fading_count_stays_over_until_it_is_a_tenth_of_its_threshold():
    flows = flows_of([(0, 1, 1)] * 100 + [(20, 1, 1), (20, 1, 1)])
    assert FadingCount(10).add(flows, by=flows.sender, threshold=100).over[98:].tolist() == [
        False,
        True,
        True,
        False,
    ]


@given(EVENTS, st.integers(0, 40))
def test_a_distinct_count_within_its_window_is_the_size_of_a_set(events, place):
    flows, count = flows_of(events), DistinctCount(1000)
    levels = in_parts(flows, place, lambda part: count.add(part, by=part.sender, item=part.receiver).level)
    assert levels == [len(set(own["receiver"])) for own in so_far(flows)]


@pytest.mark.parametrize(("items", "expected"), [(lambda n: n % 5, 5), (lambda n: n, 10)])
def test_a_distinct_count_neither_grows_nor_shrinks_as_its_window_moves(items, expected):
    flows = flows_of([(10, 1, items(n)) for n in range(100)])
    levels = DistinctCount(100).add(flows, by=flows.sender, item=flows.receiver).level
    assert levels[20:] == pytest.approx(expected, abs=1)


@given(EVENTS, st.integers(0, 40))
def test_a_history_has_what_came_before(events, place):
    flows, history = flows_of(events), History(1000)

    def read(part):
        past = history.add(part, by=part.sender, value=part.receiver, amount=part.receiver)
        return np.column_stack([past.count, past.first_value, past.value, past.total])

    values = [own["receiver"].tolist() for own in so_far(flows)]
    assert in_parts(flows, place, read) == [
        [len(own) - 1, own[0], own[-2:][0], sum(own[:-1])] for own in values
    ]


def test_a_history_forgets_and_is_not_refreshed_by_reading():
    flows = flows_of([(0, 1, 1), (6, 1, 1), (6, 1, 1)])
    assert History(10).add(flows, by=flows.sender, where=np.array([True, False, False])).seen.tolist() == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(("gaps", "jitter"), [([60] * 12, 0), ([30, 90] * 6, 0.5)])
def test_a_rhythm_has_the_mean_gap_and_its_spread(gaps, jitter):
    flows = flows_of([(gap, 1, 1) for gap in [0, *gaps]])
    beat = Rhythm(1000).add(flows, by=flows.sender)
    assert (beat.gaps[-1], beat.period[-1]) == (12, pytest.approx(60))
    assert math.isclose(beat.jitter[-1] / 60, jitter, abs_tol=0.15)


@pytest.mark.parametrize("number", [1024, 3000, 100_000])
def test_a_tally_counts_many_and_finds_a_late_majority(number):
    flows, case = (
        flows_of([(0, 1, n + 2) for n in range(number - 1)] + [(0, 1, 1)] * 20 * number),
        Case(1, "", "", "", False, 0, 0, 0),
    )
    case.add(flows.views, flows.index)
    assert (case.receivers.key, case.receivers.count) == (1, pytest.approx(number, rel=0.1 * (number > 1024)))
