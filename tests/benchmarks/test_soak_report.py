import pytest

from benchmarks.soak_report import Outcome, report
from redshank_core.kafka.batches import SensorCounters
from redshank_core.kafka.overview import Overview
from redshank_core.kafka.problems import Problem
from redshank_core.kafka.status import SegmentStatus, SensorStatus


def outcome(hall=40, office=70, packets=500, skipped=(), version="new", loss="topic_replaced", megabytes=105):
    counters = SensorCounters(packets=packets, flows=40, skipped=dict(skipped))
    overview = Overview.model_construct(
        sensors=[SensorStatus.model_construct(segment="hall", counters=counters)],
        segments=[
            SegmentStatus.model_construct(name=name, flows_scored=scored, model_version=version)
            for name, scored in (("hall", hall), ("office", office))
        ],
        problems=[Problem(kind=loss, subject="a worker", text=loss, lost=1)],
    )
    return Outcome({"hall": 500}, {"office": 70}, "new", overview, {"detector": [90, 100, megabytes]})


def test_a_soak_that_loses_nothing_passes(capsys):
    assert report(outcome()) == 0
    assert "| office | 70 | 70 | new |" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"hall": 39}, "hall scores every flow once"),
        ({"office": 69}, "office scores every flow once"),
        ({"office": 71}, "office scores every flow once"),
        ({"packets": 499}, "hall has every packet"),
        ({"skipped": {"malformed": 1}}, "hall has every packet"),
        ({"version": "old"}, "ends on new"),
        ({"loss": "gap"}, "status shows no loss (a worker: gap)"),
        ({"megabytes": 111}, "the detector's memory"),
    ],
)
def test_one_fault_fails_the_soak(capsys, fault, told):
    assert report(outcome(**fault)) == 1
    assert told in capsys.readouterr().err
