"""The detector's Prometheus metrics."""

import time
import weakref
from collections.abc import Iterator

from prometheus_client import REGISTRY, Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from redshank_core.kafka.batches import FeatureHeader
from redshank_core.kafka.status import SegmentStatus

INCIDENTS = Counter("redshank_incident_revisions", "Revisions published.", ["kind", "severity", "status"])
FALLBACKS = Counter("redshank_model_fallbacks", "Times that a candidate broke a limit on a segment.")
_SCORED = Counter("redshank_flows_scored", "Flows scored by this process.", ["segment"])
_SCORED_WITHIN = Counter(
    "redshank_flows_scored_within", "Flows scored at most this long after leaving their sensor.", ["seconds"]
)
_DELAY_LIMITS = (0.1, 0.25, 0.5, 1, 2, 5, 30)


def count_scored(header: FeatureHeader, flows: int) -> None:
    if flows:
        delay = time.time() - header.left_sensor
        _SCORED.labels(header.segment).inc(flows)
        for limit in _DELAY_LIMITS:
            _SCORED_WITHIN.labels(str(limit)).inc(flows if delay <= limit else 0)


class Reported:
    """A partition's last statuses. Its gauges end with it, so none is left when another worker takes over."""

    def __init__(self) -> None:
        self.segments: dict[str, SegmentStatus] = {}
        _REPORTED[id(self)] = self


class _Gauges(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        statuses = [each for part in _REPORTED.copy().values() for each in part.segments.copy().values()]
        student = GaugeMetricFamily("redshank_student_only", "1 during overload.", labels=["partition"])
        drifting = GaugeMetricFamily(
            "redshank_drifting", "1 if its last day was unusual.", labels=["segment"]
        )
        distance = GaugeMetricFamily(
            "redshank_drift_distance",
            "Of the scores, and of the feature that moved most.",
            labels=["segment", "against", "of"],
        )
        for partition, alone in {each.partition: each.student_only for each in statuses}.items():
            student.add_metric([str(partition)], alone)
        for name, drift in {each.name: each.drift for each in statuses if each.drift}.items():
            drifting.add_metric([name], drift.drifting)
            for against, features, scores in (
                ("past", drift.from_past, drift.score_from_past),
                ("training", drift.from_training, drift.score_from_training),
            ):
                distance.add_metric([name, against, "features"], max(features.values(), default=0))
                distance.add_metric([name, against, "scores"], scores)
        yield from (student, drifting, distance)


_REPORTED: weakref.WeakValueDictionary[int, Reported] = weakref.WeakValueDictionary()
REGISTRY.register(_Gauges())
