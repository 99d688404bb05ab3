"""What a flow says of its sender: a probe that led nowhere, or a host that served it."""

import math

import numpy as np

from detector.kernels.floods import PROBE_BYTES
from detector.kernels.habits import service_code
from detector.kernels.ports import ADMIN, CLOUD, HOUSEKEEPING, ROLES, WEB
from detector.kernels.rules import MINUTE
from detector.kernels.tables import Table, find, mix, touch
from detector.kernels.view import ACK, FIN, SYN, Shape
from redshank_core.flows import Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

DOUBTFUL = 0.3
_SERVED_SECONDS = 2 * MINUTE
_SERVED = np.int64(202) << 32


@compiled
def probe_weight(view: Row, flow: Row) -> float:
    """1 for a plain failed attempt, less where ordinary traffic fails in the same way, 0 for no probe."""
    if not view.fresh or view.packets > 12:
        return 0.0
    weight = _weigh(view)
    return min(weight, DOUBTFUL) if flow.traits & Trait.EVICTED.value and is_cut_short(view, flow) else weight


@compiled
def is_cut_short(view: Row, flow: Row) -> bool:
    """The sensor let the flow go before an answer was due."""
    early = flow.traits & (Trait.EVICTED.value | Trait.UNFINISHED.value) != 0
    return early and not view.answered and view.now - view.until < 1


@compiled
def is_reached(view: Row) -> bool:
    """A neighbour answered, as it would a monitor or a health check."""
    asked = view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value
    local = view.sender_home and view.receiver_home
    return local and (view.shape == Shape.TALK.value or (asked and view.answered))


@compiled
def is_first_contact(view: Row) -> bool:
    """News, unless it has always been the sender's job to call its neighbours."""
    return view.mature and not view.known_target and not view.poller


@compiled
def _weigh(view: Row) -> float:
    outbound = view.sender_home and not view.receiver_home
    if view.shape == Shape.SYN.value:
        # With the uplink down, a phone fails to reach dozens of HTTPS servers, and a device its cloud's pool.
        pool = view.port == 443 or (view.known_service and view.role & CLOUD and not view.role & WEB)
        return DOUBTFUL if outbound and pool else 1.0
    if view.shape == Shape.TALK.value and view.proto == Proto.TCP.value:
        empty = view.flags & SYN and view.closed and not view.payload
        return 0.5 if empty and not (outbound and view.role & CLOUD) else 0.0
    if is_reached(view):
        return DOUBTFUL * is_first_contact(view)
    if view.shape == Shape.STRAY.value:
        # The last packets of a connection that timed out look much the same.
        served = view.sender_port < 1024 or ROLES[view.sender_port] & (CLOUD | ADMIN)
        closing = outbound and view.flags & (FIN | ACK) == FIN | ACK
        if view.payload or (served and view.port >= 1024) or closing:
            return 0.0
        return DOUBTFUL if outbound and view.role & CLOUD else 1.0
    if view.shape == Shape.DATAGRAM.value:
        traceroute = 33434 <= view.port < 33534
        if traceroute or view.payload > 2 * PROBE_BYTES * view.packets:
            return 0.0
        if outbound and view.role & (HOUSEKEEPING | WEB):
            return DOUBTFUL
        return 0.5 if outbound and view.payload else 1.0
    if view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value:
        return 0.0 if view.answered else 0.5 if outbound else 1.0
    return 0.0


@compiled
def note_served(windows: Table, view: Row) -> None:
    """Count a TCP connection that our device made, unless it may be a sweep's lucky hit."""
    if not view.sender_home or not view.flags & SYN or (view.receiver_home and is_first_contact(view)):
        return
    window = windows.rows[touch(windows, _served_key(view), view.now, view.now + 3 * _SERVED_SECONDS)]
    another = window.sender != view.receiver or window.level < 1
    window.level = _faded(window, view) + another * (1.0 if view.payload else 0.5)
    window.at, window.sender = max(window.at, view.at), view.receiver


@compiled
def hosts_served(windows: Table, view: Row) -> float:
    """About how many hosts lately took the sender's connections on this port."""
    number = find(windows, _served_key(view), view.now)
    return _faded(windows.rows[number], view) if number >= 0 else 0.0


@compiled
def _served_key(view: Row) -> int:
    return mix(view.sender, service_code(view) + _SERVED)


@compiled
def _faded(window: Row, view: Row) -> float:
    return window.level * math.exp(min(window.at - view.at, 0.0) / _SERVED_SECONDS)
