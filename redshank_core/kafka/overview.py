"""The whole system at one moment: the status topic, and the lag as the broker sees it."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Literal

from pydantic import BaseModel

from redshank_core.kafka import problems
from redshank_core.kafka.cluster import Cluster
from redshank_core.kafka.problems import Lag, Problem
from redshank_core.kafka.reader import Reader
from redshank_core.kafka.status import (
    Acknowledgement,
    LossStatus,
    SegmentStatus,
    SensorStatus,
    Status,
    WorkerStatus,
    latest_statuses,
)
from redshank_core.kafka.topics import Topic

INPUTS = {"extractor": Topic.FLOWS, "detector": Topic.FEATURES}
# Workers come and go under ever new names, in Kubernetes above all.
_SHOW_WORKERS_SECONDS = 86_400


class Overview(BaseModel):
    version: Literal[1] = 1
    time: float
    sensors: list[SensorStatus]
    segments: list[SegmentStatus]
    workers: list[WorkerStatus]
    lags: list[Lag]
    problems: list[Problem]


def read_statuses(cluster: Cluster) -> list[Status]:
    with closing(Reader(cluster.connection, Topic.STATUS)) as reader:
        return latest_statuses(reader.read_all(cluster))


def read_overview(cluster: Cluster) -> Overview:
    return overview_of(cluster, read_statuses(cluster))


def overview_of(cluster: Cluster, statuses: list[Status]) -> Overview:
    now = time.time()
    sensors = [each for each in statuses if isinstance(each, SensorStatus)]
    segments = [each for each in statuses if isinstance(each, SegmentStatus)]
    workers = [each for each in statuses if isinstance(each, WorkerStatus)]
    workers = [each for each in workers if now - each.last_seen < _SHOW_WORKERS_SECONDS]
    lags = {role: list(_lags(cluster, role, workers, now)) for role in INPUTS}
    relays = {lag.partition: lag for lag in lags["extractor"]}
    found = [
        *(each for role in INPUTS for each in problems.lag_problems(role, lags[role])),
        *(each for one in sensors for each in problems.sensor_problems(one, now, relays.get(one.partition))),
        *(each for one in segments for each in problems.segment_problems(one)),
        *(each for one in workers for each in problems.worker_problems(one, now)),
    ]
    found = problems.over_all_runs(found, (each for each in statuses if isinstance(each, LossStatus)))
    found = problems.as_acknowledged(found, (each for each in statuses if isinstance(each, Acknowledgement)))
    return Overview(
        time=now,
        sensors=sensors,
        segments=segments,
        workers=workers,
        lags=[lag for role in INPUTS for lag in lags[role]],
        problems=sorted(found, key=lambda problem: not problem.current),
    )


def _lags(cluster: Cluster, role: str, workers: list[WorkerStatus], now: float) -> Iterator[Lag]:
    """A running worker knows its own. For any other partition, the group's offset and the topic tell."""
    topic = INPUTS[role]
    retention = cluster.retention_seconds(topic)
    numbers = range(cluster.partitions(topic))
    running = [each for each in workers if each.role == role and not problems.is_silent(each, now)]
    owned = {
        part.partition: part
        for worker in sorted(running, key=lambda each: each.last_seen)
        for part in worker.partitions
    }
    unowned = [number for number in numbers if number not in owned]
    starts, ends = cluster.starts(topic, unowned), cluster.ends(topic, unowned)
    group = f"{cluster.connection.settings.topic_prefix}.{role}"
    committed = cluster.committed(group, topic) if any(ends.values()) else {}
    for number in numbers:
        if number in owned:
            messages, seconds = owned[number].lag, owned[number].lag_seconds
        else:
            position = max(committed.get(number, 0), starts[number])
            messages = max(ends[number] - position, 0)
            seconds = max(now - _time_at(cluster, topic, number, position), 0) if messages else 0
        yield Lag(
            role=role,
            partition=number,
            messages=messages,
            seconds=seconds,
            retention_seconds=retention,
            owned=number in owned,
        )


def _time_at(cluster: Cluster, topic: Topic, partition: int, offset: int) -> float:
    with closing(Reader(cluster.connection, topic, fetch_wait_ms=10)) as reader:
        return min(
            (record.time for record in reader.read(partition, offset, offset + 1)), default=time.time()
        )
