"""The flows that led up to a finding, so that its incident counts them and names their parties."""

from typing import NamedTuple

import numpy as np

from detector.engine.counter import By, Counter, Rows, column, keys_of
from detector.engine.fading import Count
from detector.engine.rhythm import Beat
from detector.engine.slots import ROW, Slots, find, is_full, touch
from detector.flow_layout import Standing, record
from redshank_core.jit import Row, compiled, kernel

_STEPS = 64
# The other party of some flows, and their service. Its fields are named as in a view.
_STEP = record(
    i8="party hi lo start_ns", f8="at", i4="service flows packets", flags="home new_peer new_target"
)
_TRAIL = record(("steps", _STEP, _STEPS), i8=ROW, i4="used next")
_FOUND = record(("step", _STEP), i8="trigger")


class Earlier(NamedTuple):
    """`views` stand for flows from before a finding. `triggers` has the found flow that each led up to."""

    triggers: np.ndarray
    views: np.ndarray


class Trail(Counter):
    """The last 64 receivers and services under each key, or with `of_senders` its senders."""

    def __init__(self, seconds: float, *, of_senders: bool = False, limit: int = 16_384) -> None:
        super().__init__(_TRAIL, seconds, limit, lasting=False)
        self.seconds, self._side = int(seconds), "sender" if of_senders else "receiver"

    def add(self, flows: Rows, *, by: By, found: np.ndarray, whole: np.ndarray | bool = False) -> Earlier:
        """Keep the flows that were not `found`. One that was takes those with its party or its service.

        With `whole` it takes them all.
        """
        size, side = len(flows.index), self._side
        found, whole = column(found, size, np.bool_), column(whole, size, np.bool_)
        # No more can be taken than was kept.
        taken = np.empty(min(_STEPS * int(found.sum()), size + _STEPS * len(self.table.rows)), _FOUND)
        filled = np.zeros(1, np.int64)
        columns = (keys_of(by), found, whole, side == "sender", self.seconds)
        self.run(_add, flows, *columns, taken, filled)
        triggers, steps = taken["trigger"][: filled[0]], taken["step"][: filled[0]]
        views = _stand_ins(flows, triggers, Standing.TRAIL)
        for name in ("start_ns", "at", "service", "flows", "packets", "new_peer", "new_target"):
            views[name] = steps[name]
        for name, source in (("", "party"), ("_hi", "hi"), ("_lo", "lo"), ("_home", "home")):
            views[side + name] = steps[source]
        views["opened"], views[f"{side}_device"] = steps["flows"], -1
        if side == "sender":
            views["proven"] = False
        return Earlier(np.cumsum(found)[triggers] - 1, views)


def earlier_in_count(flows: Rows, count: Count, found: np.ndarray) -> Earlier:
    """What raised a fading count, for the flows that were `found` over its threshold."""
    (triggers,) = np.nonzero(found & (count.results["flows"] > 0))
    results = count.results[triggers]
    views = _stand_ins(flows, triggers, np.where(results["crowd"], Standing.CROWD, Standing.SUMMARY))
    for name in ("flows", "opened", "packets"):
        views[name] = results[name]
    views["start_ns"] = results["first_ns"]
    return Earlier(np.flatnonzero(found).searchsorted(triggers), views)


def earlier_in_rhythm(found: Rows, beat: Beat, first: np.ndarray) -> Earlier:
    """A channel's earlier flows, for the `first` of its flows that were found."""
    (triggers,) = np.nonzero(first & (beat.flows > 1))
    results = beat.results[triggers]
    views = _stand_ins(found, triggers, Standing.SUMMARY)
    views["flows"], views["opened"] = results["flows"] - 1, results["calls"] - views["fresh"]
    views["start_ns"], views["packets"] = results["first_ns"], 0
    return Earlier(triggers, views)


def _stand_ins(flows: Rows, triggers: np.ndarray, standing: np.ndarray | Standing) -> np.ndarray:
    views = flows.views.take(flows.index[triggers])
    views["standing"], views["bytes"] = standing, 0
    return views


@kernel
def _add(
    table: Slots,
    views: np.ndarray,
    index: np.ndarray,
    first: int,
    keys: np.ndarray,
    found: np.ndarray,
    whole: np.ndarray,
    of_senders: bool,
    seconds: int,
    taken: np.ndarray,
    filled: np.ndarray,
) -> int:
    for n in range(first, len(index)):
        view = views[index[n]]
        party = view.sender if of_senders else view.receiver
        if not found[n]:
            _keep(table.rows[touch(table, keys[n], view.now, view.now + seconds)], view, party, of_senders)
            if is_full(table):
                return n + 1
            continue
        number = find(table, keys[n], view.now)
        if number < 0:
            continue
        trail, left = table.rows[number], 0
        for place in range(trail.used):
            step = trail.steps[place]
            recent = step.flows > 0 and abs(view.at - step.at) < seconds
            if recent and (whole[n] or step.party == party or step.service == view.service):
                taken[filled[0]].trigger = n
                _copy(step, taken[filled[0]].step)
                filled[0] += 1
                step.flows = 0
            elif recent:
                left += 1
        if left == 0:
            trail.expires = view.now
    return len(index)


@compiled
def _keep(trail: Row, view: Row, party: int, of_senders: bool) -> None:
    for place in range(trail.used):
        step = trail.steps[place]
        if step.party == party and step.service == view.service and step.flows and view.at - step.at < 60:
            step.flows += 1
            step.packets += view.packets
            return
    step = trail.steps[trail.next]
    trail.used, trail.next = min(trail.used + 1, _STEPS), (trail.next + 1) % _STEPS
    step.party, step.home = party, view.sender_home if of_senders else view.receiver_home
    step.hi = view.sender_hi if of_senders else view.receiver_hi
    step.lo = view.sender_lo if of_senders else view.receiver_lo
    step.start_ns, step.at, step.service = view.start_ns, view.at, view.service
    step.flows, step.packets, step.new_peer, step.new_target = 1, view.packets, view.new_peer, view.new_target


@compiled
def _copy(step: Row, to: Row) -> None:
    to.party, to.hi, to.lo, to.home, to.service = step.party, step.hi, step.lo, step.home, step.service
    to.start_ns, to.at, to.flows, to.packets = step.start_ns, step.at, step.flows, step.packets
    to.new_peer, to.new_target = step.new_peer, step.new_target
