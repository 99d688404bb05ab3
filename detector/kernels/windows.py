"""Counts that leak away with packet time, and the hit that a rule makes of one."""

import math

from detector.kernels.layouts import RECENT_SENDERS
from detector.kernels.tables import fingerprint
from redshank_core.jit import Row, compiled


@compiled
def pour(window: Row, view: Row, at: float, weight: float, seconds: float, threshold: float) -> bool:
    """Add a flow, and say whether the window is hot: from `threshold` until it falls to a tenth of that.

    A weight fades by 1/e every `seconds`. The level does not depend on the order of the flows.
    """
    if at >= window.at:
        window.level *= math.exp((window.at - at) / seconds)
        window.at = at
    else:
        weight *= math.exp((at - window.at) / seconds)
    if window.level < threshold / 10:
        window.hot = False
    # The trickle before an attack is not part of it.
    stale = window.at - window.since > 6 * seconds and window.level < threshold / 4
    if window.flows == 0 or window.level < 0.01 or stale:
        window.flows = window.packets = window.changes = 0
        window.first_ns, window.since = view.start_ns, at
    window.level = max(window.level + weight, 0.0)
    window.first_ns = min(window.first_ns, view.start_ns)
    window.flows += 1
    window.packets += view.packets
    window.changes += window.flows > 1 and window.sender != view.sender
    window.sender = view.sender
    window.hot |= window.level >= threshold
    return window.hot


@compiled
def has_returned(window: Row, view: Row) -> bool:
    """Is the sender among the window's last few? If not, it is from now on."""
    sender = fingerprint(view.sender)
    for n in range(RECENT_SENDERS):
        if window.senders[n] == sender:
            return True
    for n in range(RECENT_SENDERS - 1):
        window.senders[n] = window.senders[n + 1]
    window.senders[RECENT_SENDERS - 1] = sender
    return False


@compiled
def hand_over(window: Row, view: Row) -> None:
    """Give the hit the flows that warmed the window."""
    view.earlier_flows, view.earlier_packets = window.flows - 1, window.packets - view.packets
    view.first_ns = window.first_ns
    view.many_senders = window.changes * 4 > window.flows
    window.flows = 0
    window.packets = 0
