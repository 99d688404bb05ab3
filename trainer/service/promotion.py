"""What the retrainer may order by itself."""

from collections.abc import Sequence

from redshank_core.kafka.status import Status
from redshank_core.rollout.messages import Order
from redshank_core.rollout.reports import Stage
from redshank_core.rollout.summary import awaited, failures, live_segments, trials

# The share of a segment's flows that a candidate in shadow may flag beyond the current model.
_EXTRA_FLAGGED = 0.01


def is_busy(order: Order | None, statuses: Sequence[Status]) -> bool:
    """Whether a new candidate would cut short an operator's trial, or one that is deciding on traffic."""
    if not order or not order.candidate:
        return False
    if order.stage is Stage.ALL:
        return bool(awaited(order, statuses))
    return not order.automatic or (order.stage is Stage.CANARY and not failures(order, statuses))


def next_stage(
    order: Order | None, statuses: Sequence[Status], canaries: Sequence[str]
) -> tuple[Stage, Sequence[str]] | None:
    """Only the retrainer's own orders are carried further: any order by hand takes the candidate over."""
    if not order or not order.automatic or order.stage is Stage.ALL or failures(order, statuses):
        return None
    found = trials(order, statuses)
    # A segment whose input has ended would never pass as a canary.
    live = found.keys() & live_segments(statuses)
    canaries = order.segments or canaries or sorted(live, key=lambda name: (found[name].flows, name))[-1:]
    if not canaries or not all(name in found and found[name].passed for name in canaries):
        return None
    for trial in found.values():
        if trial.flagged_by_candidate - trial.flagged_by_current > max(_EXTRA_FLAGGED * trial.flows, 1):
            return None
    return (Stage.CANARY, canaries) if order.stage is Stage.SHADOW else (Stage.ALL, ())
