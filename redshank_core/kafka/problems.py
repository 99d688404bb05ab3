"""What the statuses say is wrong. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import BaseModel, Field

from redshank_core.kafka.losses import LOSSES
from redshank_core.kafka.status import (
    RETENTION_WARNING,
    Acknowledgement,
    Gap,
    LossStatus,
    SegmentStatus,
    SensorStatus,
    WorkerStatus,
)
from redshank_core.phrases import duration, utc
from redshank_core.rollout.reports import MODEL_REFUSED

# A sensor's word is relayed only every few seconds, and clocks differ a little.
SILENT_AFTER_SECONDS = 30
NO_PACKETS_AFTER_SECONDS = 300
ONE_WAY_FROM_SHARE = 0.8
SKEW_FROM_SECONDS = 10
BEHIND_FROM_SECONDS = 60
# The subject of a detector's note on lists and policies that it could not reload.
FILES_REFUSED = "files_refused"
# And of a note on why flows cannot be stored.
HISTORY_FAILING = "history_failing"
NO_KAFKA = "no_kafka"
_BLINDING = (NO_KAFKA, "silent", "stopped", "not_capturing", "no_packets", "no_worker", "stalled")


class Problem(BaseModel):
    kind: str
    subject: str
    text: str
    segment: str | None = None
    current: bool = Field(True, description="False for what is over, as a loss is once it is acknowledged.")
    lost: int = Field(0, description="For a loss: how many packets, flows, files or messages.")


class Lag(BaseModel):
    role: str
    partition: int
    messages: int
    seconds: float = Field(description="The age of the oldest of those messages.")
    retention_seconds: float | None
    owned: bool


def is_blinding(problem: Problem) -> bool:
    """While it lasts, an attack would go unseen."""
    is_needed = not problem.subject.startswith(("retrainer ", "historian "))
    return problem.current and problem.kind in _BLINDING and is_needed


def is_silent(status: SensorStatus | WorkerStatus, now: float) -> bool:
    patience = max(SILENT_AFTER_SECONDS, 3 * (status.interval_seconds or 0))
    return not status.ended and now - status.last_seen > patience


def sensor_problems(sensor: SensorStatus, now: float, relay: Lag | None) -> Iterator[Problem]:
    """`relay` is the extractors' lag on its partition: while they are behind, so is our news of it."""
    counters, skew = sensor.counters, sensor.clock_skew_seconds or 0
    running = not sensor.ended
    silent = is_silent(sensor, now - (relay.seconds if relay else 0))
    advice = "check the mirror port"
    if counters.skipped and not counters.packets + counters.records:
        advice = f"all input was skipped: {', '.join(counters.skipped)}"
    current = {
        "silent": silent and f"not heard for {duration(now - sensor.last_seen)}",
        "stopped": sensor.ended and sensor.live and f"stopped {duration(now - sensor.last_seen)} ago",
        "not_capturing": running and counters.problem,
        "no_packets": running
        and counters.idle_seconds > NO_PACKETS_AFTER_SECONDS
        and f"no packet for {duration(counters.idle_seconds)}; {advice}",
        "one_way": running
        and counters.one_way_share >= ONE_WAY_FROM_SHARE
        and f"sees only one direction of {counters.one_way_share:.0%} of TCP conversations",
        "clock_skew": running
        and abs(skew) > SKEW_FROM_SECONDS
        and f"its clock is {duration(abs(skew))} {'ahead of' if skew > 0 else 'behind'} the broker's",
    }
    subject, segment = sensor.subject, sensor.segment
    for kind, text in current.items():
        if text:
            yield Problem(kind=kind, subject=subject, text=text, segment=segment)
    yield from _losses(subject, segment, counters.losses | {"gap": sensor.lost_messages}, sensor.gaps)
    if sensor.late_flows:
        text = f"{sensor.late_flows:,} flows came after the segment's clock"
        yield Problem(kind="late_flows", subject=subject, text=text, segment=segment, current=False)


def segment_problems(segment: SegmentStatus) -> Iterator[Problem]:
    trial, drift = segment.trial, segment.drift
    for kind, said in {
        "student_only": segment.student_only and "its detector cannot keep up, and uses the student alone",
        "detection_failed": "; ".join(segment.failed_detections),
        "fell_back": trial and trial.failure and f"gave up {trial.candidate}: {trial.failure}",
        "drift": drift and drift.drifting and f"its last day was unlike its past in {drift.moved}",
    }.items():
        if said:
            yield Problem(kind=kind, subject=segment.subject, text=str(said), segment=segment.name)
    yield from _losses(segment.subject, segment.name, {"gap": segment.lost_messages}, segment.gaps)


def worker_problems(worker: WorkerStatus, now: float) -> Iterator[Problem]:
    subject = worker.subject
    if is_silent(worker, now):
        # A partition that nobody has taken over from it is a problem of its own.
        text = f"not heard for {duration(now - worker.last_seen)}"
        yield Problem(kind="silent", subject=subject, text=text, current=not worker.partitions)
    elif worker.stalled:
        yield Problem(kind="stalled", subject=subject, text=f"no progress in {', '.join(worker.stalled)}")
    notes = {} if worker.ended or is_silent(worker, now) else worker.notes
    if refusal := notes.get(FILES_REFUSED):
        yield Problem(kind="file_refused", subject=subject, text=refusal)
    if reason := notes.get(HISTORY_FAILING):
        yield Problem(kind=HISTORY_FAILING, subject=subject, text=reason)
    if refusal := notes.get(MODEL_REFUSED):
        yield Problem(kind="model_refused", subject=subject, text=f"refused {refusal}")
    yield from _losses(subject, None, worker.losses)


def lag_problems(role: str, lags: Sequence[Lag]) -> Iterator[Problem]:
    if unowned := [str(lag.partition) for lag in lags if not lag.owned]:
        yield Problem(kind="no_worker", subject=f"{role}s", text=f"none runs partition {', '.join(unowned)}")
    for lag in lags:
        subject, behind = f"{role} partition {lag.partition}", f"{duration(lag.seconds)} behind"
        if lag.retention_seconds and lag.seconds > RETENTION_WARNING * lag.retention_seconds:
            text = f"{behind}; the lag nears the retention of {duration(lag.retention_seconds)}"
            yield Problem(kind="near_retention", subject=subject, text=text)
        elif lag.seconds > BEHIND_FROM_SECONDS:
            yield Problem(kind="behind", subject=subject, text=behind)


def over_all_runs(found: Iterable[Problem], runs: Iterable[LossStatus]) -> list[Problem]:
    """`found` has only what each process has lost since it started."""
    totals: dict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
    for run in runs:
        totals[run.subject, run.segment].update(run.counts)
    problems = {(each.subject, each.kind): each for each in found}
    for (subject, segment), counts in totals.items():
        for total in _losses(subject, segment, counts):
            shown = problems.setdefault((subject, total.kind), total)
            problems[subject, total.kind] = total if total.lost > shown.lost else shown
    return list(problems.values())


def as_acknowledged(found: Iterable[Problem], acknowledgements: Iterable[Acknowledgement]) -> list[Problem]:
    """A loss is current until it is acknowledged, and again when its count changes."""
    seen = {(each.name, each.problem, each.lost) for each in acknowledgements}
    return [
        each.model_copy(update={"current": False}) if (each.subject, each.kind, each.lost) in seen else each
        for each in found
    ]


def _losses(
    subject: str, segment: str | None, counts: Mapping[str, int], gaps: Sequence[Gap] = ()
) -> Iterator[Problem]:
    for kind, count in counts.items():
        if count > 0:
            text = LOSSES.get(kind, "{:,} were lost").format(count)
            text += _latest(gaps[-1]) if gaps and kind == "gap" else ""
            yield Problem(kind=kind, subject=subject, text=text, segment=segment, lost=count)


def _latest(gap: Gap) -> str:
    moments = (("after", gap.after), ("before", gap.before), ("noticed", gap.noticed))
    return "; the latest " + ", ".join(f"{word} {utc(at)}" for word, at in moments if at is not None)
