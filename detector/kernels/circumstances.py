"""What has lately happened to a sender that explains its failures: it is served, leases, or is cut off."""

import math

import numpy as np

from detector.kernels.habits import service_code
from detector.kernels.ports import CLOUD, DHCP_SERVER_PORTS
from detector.kernels.probes import is_first_contact, is_reached
from detector.kernels.rules import MINUTE
from detector.kernels.tables import Table, find, key_of, touch
from detector.kernels.view import SYN, Shape
from redshank_core.jit import Row, compiled

_SERVED_SECONDS = 2 * MINUTE
# Longer than a client backs off.
_CUT_OFF_SECONDS = 30 * MINUTE
_SERVED, _LEASING, _CUT_OFF = np.int64(202) << 32, np.int64(204), np.int64(205)
_DNS = 53


@compiled
def follow_uplink(windows: Table, view: Row) -> bool:
    """A device is cut off from when a usual peer or its resolver fails it until an outside host answers.

    True for its failed calls to cloud ports in that time.
    """
    if not view.sender_home:
        return False
    key = key_of(view.sender, _CUT_OFF)
    failed = view.shape == Shape.SYN.value and not view.receiver_home and view.role & CLOUD != 0
    if (failed and view.known_peer) or (view.shape == Shape.DATAGRAM.value and view.port == _DNS):
        window = windows.rows[touch(windows, key, view.now, view.now + _CUT_OFF_SECONDS)]
        window.at = max(window.at, view.at)
    elif view.shape == Shape.TALK.value and not view.receiver_home and (view.answered or view.flags & SYN):
        number = find(windows, key, view.now)
        if number >= 0 and view.at > windows.rows[number].at:
            windows.rows[number].expires = view.now
    return failed and find(windows, key, view.now) >= 0


@compiled
def note_served(windows: Table, view: Row) -> None:
    """Count a connection that our device made or an answer that it got, unless it may be a sweep's luck."""
    asked = view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value
    served = is_reached(view) if asked else view.shape == Shape.TALK.value and view.flags & SYN != 0
    if not served or not view.sender_home or (view.receiver_home and is_first_contact(view)):
        return
    window = windows.rows[touch(windows, _served_key(view), view.now, view.now + 3 * _SERVED_SECONDS)]
    another = window.sender != view.receiver or window.level < 1
    window.level = _faded(window, view) + another * (1.0 if view.payload and not asked else 0.5)
    window.at, window.sender = max(window.at, view.at), view.receiver


@compiled
def hosts_served(windows: Table, view: Row) -> float:
    """About how many hosts lately served the sender on this port."""
    number = find(windows, _served_key(view), view.now)
    return _faded(windows.rows[number], view) if number >= 0 else 0.0


@compiled
def note_leasing(windows: Table, view: Row) -> None:
    if view.sender_port in DHCP_SERVER_PORTS and view.port == view.sender_port + 1 and view.payload:
        touch(windows, key_of(view.sender, _LEASING), view.now, view.now + MINUTE)


@compiled
def checks_lease(windows: Table, view: Row) -> bool:
    """A DHCP server makes sure that nobody has an address before it offers it."""
    asked = view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value
    return asked and find(windows, key_of(view.sender, _LEASING), view.now) >= 0


@compiled
def _served_key(view: Row) -> int:
    return key_of(view.sender, service_code(view) + _SERVED)


@compiled
def _faded(window: Row, view: Row) -> float:
    return window.level * math.exp(min(window.at - view.at, 0.0) / _SERVED_SECONDS)
