"""How regular and how lasting the flows under a key are."""

import numpy as np

from detector.engine.counter import By, Counter, Rows, keys_of
from detector.engine.slots import ROW, Slots, is_full, touch
from detector.flow_layout import MINUTE, Shape, record
from redshank_core.flows import TcpFlag
from redshank_core.jit import Row, compiled, kernel
from redshank_core.vocabulary import Proto

# Calls that are closer together than this are one.
SHORTEST_GAP = 3.0
_FIELDS = {"f8": "first last beat", "f4": "period jitter held bytes", "i4": "flows calls failures gaps"}
_CHANNEL = record(i8=ROW + "first_ns", **_FIELDS)
_RESULT = record(i8="first_ns", **_FIELDS)


class Beat:
    """For each flow, with that flow counted. A call is a new TCP connection, or any other flow."""

    def __init__(self, results: np.ndarray) -> None:
        self.results = results
        self.first: np.ndarray = results["first"]
        self.age: np.ndarray = results["last"] - self.first
        self.flows: np.ndarray = results["flows"]
        self.bytes: np.ndarray = results["bytes"]
        self.calls: np.ndarray = results["calls"]
        # Handshakes that were not completed.
        self.failures: np.ndarray = results["failures"]
        # Seconds in which a connection was open.
        self.held: np.ndarray = results["held"]
        # When the latest gap between calls ended; the number of gaps, their mean and their mean deviation.
        self.beat: np.ndarray = results["beat"]
        self.gaps: np.ndarray = results["gaps"]
        self.period: np.ndarray = results["period"]
        self.jitter: np.ndarray = results["jitter"]


class Rhythm(Counter):
    """A key is forgotten when it has had no flow for `seconds`."""

    def __init__(self, seconds: float, *, limit: int = 65_536, lasting: bool = False) -> None:
        super().__init__(_CHANNEL, seconds, limit, lasting)
        self.seconds = int(seconds)

    def add(self, flows: Rows, *, by: By) -> Beat:
        results = np.empty(len(flows.index), _RESULT)
        self.run(_add, flows, keys_of(by), self.seconds, results)
        return Beat(results)


@kernel
def _add(
    table: Slots,
    views: np.ndarray,
    index: np.ndarray,
    first: int,
    keys: np.ndarray,
    seconds: int,
    results: np.ndarray,
) -> int:
    for n in range(first, len(index)):
        view, result = views[index[n]], results[n]
        row = table.rows[touch(table, keys[n], view.now, max(view.now, np.int64(view.until)) + seconds)]
        _follow(row, view)
        result.first_ns, result.first, result.last, result.beat = row.first_ns, row.first, row.last, row.beat
        result.period, result.jitter, result.held, result.bytes = row.period, row.jitter, row.held, row.bytes
        result.flows, result.calls, result.failures, result.gaps = (
            row.flows,
            row.calls,
            row.failures,
            row.gaps,
        )
        if is_full(table):
            return n + 1
    return len(index)


@compiled
def _follow(channel: Row, view: Row) -> None:
    if channel.flows == 0:
        channel.first_ns = view.start_ns
        channel.first = channel.last = channel.beat = view.at
    tcp, opening = view.proto == Proto.TCP.value, view.flags & TcpFlag.SYN.value != 0
    if opening or not tcp:
        channel.calls += 1
        channel.failures += view.shape == Shape.SYN.value
        _beat(channel, view.at)
    if tcp and view.shape != Shape.SYN.value and (not view.closed or view.until - view.at > MINUTE):
        pause = view.at - channel.last
        channel.held += view.until - view.at + (pause if 0 < pause < 20 * MINUTE and not opening else 0)
    channel.last = max(channel.last, view.until)
    channel.flows += 1
    channel.bytes += view.bytes + view.back_bytes


@compiled
def _beat(channel: Row, at: float) -> None:
    gap = at - channel.beat
    if gap < SHORTEST_GAP:
        return
    channel.beat = at
    # A first contact may come long before the rhythm begins.
    channel.gaps = 1 if channel.gaps == 1 and 4 * gap < channel.period else channel.gaps + 1
    if channel.gaps > 1:
        # One long pause must not hide the rhythm for good.
        gap = min(gap, 4.0 * channel.period)
        channel.jitter += (abs(gap - channel.period) - channel.jitter) * max(1 / (channel.gaps - 1), 1 / 12)
    channel.period += (gap - channel.period) * max(1 / channel.gaps, 1 / 12)
