import pytest

from redshank_core.kafka.batches import SensorCounters
from redshank_core.kafka.problems import Lag, as_acknowledged, over_all_runs, sensor_problems, worker_problems
from redshank_core.kafka.status import (
    Acknowledgement,
    LossStatus,
    SensorStatus,
    WorkerStatus,
    latest_statuses,
    status_message,
)
from tests.redshank_core.kafka.builders import record

NOW = 1000


def sensor(counters=None, **fields):
    usual = {"name": "a", "segment": "home", "last_seen": NOW, "partition": 0, "live": True, "ended": False}
    usual |= {"flows_in": 0, "late_flows": 0, "clock_skew_seconds": 0, "lost_messages": 0, "gaps": ()}
    return SensorStatus(counters=SensorCounters(**counters or {}), **usual | fields)


@pytest.mark.parametrize(
    ("status", "kinds"),
    [
        (sensor(), []),
        (sensor(last_seen=NOW - 100), ["silent"]),
        (sensor(last_seen=NOW - 100, ended=True), ["stopped"]),
        (sensor(last_seen=NOW - 100, ended=True, live=False), []),
        (sensor({"idle_seconds": 400}), ["no_packets"]),
        (sensor({"one_way_share": 0.9}), ["one_way"]),
        (sensor({"problem": "the interface is gone"}), ["not_capturing"]),
        (sensor({"kernel_drops": 1, "spool_drops": 2}), ["kernel_drops", "spool_drops"]),
        (sensor(clock_skew_seconds=-40), ["clock_skew"]),
    ],
)
def test_a_blind_sensor_is_told_from_a_quiet_one(status, kinds):
    assert [problem.kind for problem in sensor_problems(status, NOW, None)] == kinds


def test_a_sensor_that_skipped_all_its_input_says_why():
    (problem,) = sensor_problems(sensor({"idle_seconds": 400, "skipped": {"no template": 9}}), NOW, None)
    assert problem.text.endswith("all input was skipped: no template")


def test_a_sensor_is_not_blamed_for_the_extractors_lag():
    relay = Lag(role="extractor", partition=0, messages=90, seconds=95, retention_seconds=None, owned=True)
    assert not list(sensor_problems(sensor(last_seen=NOW - 100), NOW, relay))


def test_a_worker_that_is_alive_and_stuck_is_a_problem():
    stuck = WorkerStatus(role="detector", name="a", last_seen=NOW, stalled=("partition 1",))
    assert [problem.text for problem in worker_problems(stuck, NOW)] == ["no progress in partition 1"]


def test_the_last_word_of_a_key_counts():
    old, new = (record(value=status_message(sensor(flows_in=count)).value) for count in (1, 2))
    assert [status.flows_in for status in latest_statuses([old, new])] == [2]
    assert latest_statuses([new, record(value=None)]) == []
    assert latest_statuses([record(value=b'{"kind": "novelty"}')]) == []


@pytest.mark.parametrize(
    "status",
    [
        *(sensor({kind: 3}) for kind in ("kernel_drops", "spool_drops", "lost_logs")),
        sensor(lost_messages=3),
        *(
            WorkerStatus(role="detector", name="a", last_seen=NOW, counters={kind: 3})
            for kind in ("rejected", "expired", "skipped", "topic_replaced", "state_lost")
        ),
    ],
)
def test_every_loss_is_current_until_that_much_is_acknowledged(status):
    is_sensor = isinstance(status, SensorStatus)
    (loss,) = sensor_problems(status, NOW, None) if is_sensor else worker_problems(status, NOW)

    def is_current_after(count):
        seen = Acknowledgement(name=loss.subject, last_seen=NOW, problem=loss.kind, lost=count)
        return as_acknowledged([loss], [seen])[0].current

    assert (loss.current, is_current_after(2), is_current_after(3)) == (True, True, False)


@pytest.mark.parametrize("now_lost", [0, 2])
def test_a_restart_hides_no_loss(now_lost):
    status = sensor({"spool_drops": now_lost})
    same = {"name": "a", "last_seen": NOW, "subject": status.subject, "segment": "home"}
    runs = [LossStatus(run=str(count), counts={"spool_drops": count}, **same) for count in (5, now_lost)]
    (problem,) = over_all_runs(sensor_problems(status, NOW, None), runs)
    assert (problem.text, problem.current) == (f"a full spool dropped {5 + now_lost} flows", True)


def test_a_deposed_worker_s_status_gives_way_to_its_successor_s():
    def latest(*times):
        records = [record(value=status_message(sensor(last_seen=at)).value) for at in times]
        return latest_statuses(records)[0].last_seen

    assert latest(NOW, NOW + 20, NOW + 5) == NOW + 20
    assert latest(2**36, NOW) == NOW
