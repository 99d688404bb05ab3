import numpy as np
import pytest

from tests.trainer.service.builders import HOUR, samples
from trainer.service.habits import NO_HABIT, describe_habit, find_habits

DAY = samples(range(0, 24 * HOUR, 300))


def is_habit(rows, background=DAY):
    """For each of these flagged rows, among a device's unflagged ones on port 443."""
    flagged = np.arange(len(rows) + len(background)) < len(rows)
    return find_habits(np.concatenate([rows, background]), flagged)[: len(rows)] != NO_HABIT


def test_what_is_flagged_again_and_again_is_a_habit():
    assert is_habit(samples([0, 5 * HOUR, 9 * HOUR])).all()


def test_a_burst_is_no_habit_even_on_a_service_that_the_device_always_uses():
    assert not is_habit(samples(range(HOUR, 2 * HOUR))).any()


@pytest.mark.parametrize("other", [{"device": "10.0.0.2"}, {"port": 80}, {"segment": "yard"}])
def test_a_habit_excuses_no_other_device_service_or_segment(other):
    rows = np.concatenate([samples([0, 5 * HOUR, 9 * HOUR]), samples([HOUR], **other)])
    assert is_habit(rows).tolist() == [True, True, True, False]


def test_outsiders_and_pattern_matches_neither_make_a_habit_nor_join_one():
    assert not is_habit(samples(range(0, 9 * HOUR, HOUR), doubtful=True)).any()
    assert is_habit(samples(range(0, 4 * HOUR, HOUR), doubtful=[0, 0, 0, 1])).tolist() == [1, 1, 1, 0]


def test_a_short_capture_has_habits_too_and_a_pause_between_captures_does_not_count():
    captures = samples([*range(0, 1800, 10), *range(99 * HOUR, 99 * HOUR + 60, 10)])
    assert is_habit(samples([0, 600, 1200]), captures).all()
    assert not is_habit(samples(range(100, 200)), captures).any()


def test_ports_that_are_drawn_anew_count_as_one_service():
    rows = samples([0, 5 * HOUR, 9 * HOUR], port=[40_000, 50_000, 60_000])
    assert is_habit(rows).all()
    assert [describe_habit(each[0]) for each in (rows, DAY)] == [
        "10.0.0.1 to high TCP ports",
        "10.0.0.1 to TCP port 443",
    ]
