"""Floods: packets that lead to no conversation, or far more connections than a client needs."""

import numpy as np

from detector.kernels.loads import SECONDS, UNACKNOWLEDGED, load_of
from detector.kernels.ports import CLOUD, SECURE, WEB
from detector.kernels.probes import PROBE_BYTES, has_data_for_high_port, may_punch_hole, scan_key
from detector.kernels.rules import HOLD_ATTACK, IDLE_BOT, IDLE_FLOOD, Rule
from detector.kernels.tables import Table, find, key_of, touch
from detector.kernels.view import SYN, Shape, is_aimed_at_service, name_service, turn
from detector.kernels.windows import hand_over, has_returned, pour
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

# 200 failed attempts at once, or 20 a second for long.
THRESHOLD = 200.0
# So many connections from one client that the server has said nothing on, and how long each counts.
_HELD, _HELD_SECONDS = 128.0, 120.0
# A client that retries twice a second stays under this level.
_CLIENT_PACE = 25.0
_LIFE = 60
_CROWD, _SPREAD, _VICTIM, _BOT, _HOLDER, _WAVE, _PACE = np.arange(101, 108)


@compiled
def watch_floods(windows: Table, view: Row, flow: Row, suspect: bool, methodical: bool) -> bool:
    """Sets `view.scattered` if the receiver is under a flood on random ports, whoever claims the flow."""
    # Only our server's SYN-ACKs were captured: it is the one that is flooded.
    answering = view.shape == Shape.REPLY.value and view.sender_home and not view.receiver_home
    if answering and view.flags & SYN and not is_aimed_at_service(view):
        turn(view)
        name_service(view)
        view.shape, view.known = Shape.SYN.value, False
    weight = load_of(view, flow, suspect)
    if weight == 0:
        return False
    talk, share = view.shape == Shape.TALK.value, _crowd_share(view)
    if share == 1 and _is_retrying_client(windows, view, weight):
        share = 0.0 if view.known else 0.05
    service = key_of(view.receiver, view.service + talk * (1 << 32))
    host = key_of(view.receiver, _SPREAD + ((view.proto if view.port else 0) << 16))
    # Four windows: on the service and on the host whatever the port, each of all senders and of this one.
    for step in range(2 if talk else 4):
        on_host, alone = step >= 2, step % 2 == 1
        key = key_of(host if on_host else service, view.sender if alone else _CROWD)
        if alone:
            part = weight * (share < 1 or view.known)
        else:
            part = weight * share * (not (on_host and view.known))
        if part == 0 or (step == 0 and _is_drowned(windows, key, key_of(host, _CROWD), view.now)):
            continue
        window = windows.rows[touch(windows, key, view.now, view.now + _LIFE)]
        if on_host and _is_port_scan(window, view, methodical):
            view.scattered |= window.hot and not alone
            continue
        part *= 0.25 if on_host and may_punch_hole(view) else 1.0
        if pour(window, view, view.until if view.packets > 50 else view.at, part, SECONDS, THRESHOLD):
            _hit(window, view)
            view.scattered = on_host and not alone
            if on_host and view.shape == Shape.DATAGRAM.value and not view.many_senders:
                view.parent_key = scan_key(view)  # its first datagrams may have opened a scan
            return True
    return False


@compiled
def watch_held(windows: Table, view: Row) -> bool:
    """Requests that are never finished use up a server's slots, however slowly they come."""
    waiting = view.answered and not view.closed and view.back_payload == 0 and view.payload < 2000
    if not view.receiver_home or not waiting or not (view.flags & SYN or view.payload):
        return False
    key = key_of(key_of(view.sender, view.receiver), view.service + (_HOLDER << 32))
    window = windows.rows[touch(windows, key, view.now, view.now + 5 * _LIFE)]
    if not pour(window, view, view.until, 1.0 if view.fresh else 0.5, _HELD_SECONDS, _HELD):
        return False
    _hit(window, view)
    return True


@compiled
def _is_drowned(windows: Table, key: int, spread: int, now: int) -> bool:
    """A flood on random ports is known already, and needs no window for each of them."""
    number = find(windows, spread, now)
    return number >= 0 and windows.rows[number].hot and find(windows, key, now) < 0


@compiled
def _is_port_scan(window: Row, view: Row, methodical: bool) -> bool:
    """Small probes of many ports, from a sender that keeps coming back, are for the scan window."""
    if view.shape >= Shape.ECHO.value or view.packets > 8 or view.payload > PROBE_BYTES * view.packets:
        return False
    if has_data_for_high_port(view):
        return methodical
    return has_returned(window, view)


@compiled
def _crowd_share(view: Row) -> float:
    """How much of a flow counts together with other senders' flows.

    After an outage all our devices call their server at once, so each is judged alone.
    """
    if view.shape == Shape.TALK.value:
        return 0.2 if view.receiver_home and not view.sender_home else 0.0
    report = view.proto == Proto.UDP.value and view.payload > 0 and view.packets <= 50
    if view.known and (view.known_peer or report or (view.known_service and view.role & CLOUD)):
        return 0.0
    return 0.1 if view.sender_home and report else 1.0


@compiled
def _is_retrying_client(windows: Table, view: Row, weight: float) -> bool:
    """A device of ours, perhaps never seen before, that is not forged and calls at a client's pace."""
    if not view.sender_home or view.shape not in (Shape.SYN.value, Shape.STRAY.value, Shape.ECHO.value):
        return False
    if not view.known and not _seems_genuine(view):
        return False
    key = key_of(key_of(view.sender, view.receiver), _PACE)
    window = windows.rows[touch(windows, key, view.now, view.now + _LIFE)]
    return not pour(window, view, view.at, weight, SECONDS, _CLIENT_PACE)


@compiled
def _seems_genuine(view: Row) -> bool:
    """A forger neither waits and tries again nor finishes a handshake, and its favourite port is HTTP's."""
    retried = view.packets > 1 and view.until - view.at > 0.5
    suspect = view.back_flags & SYN != 0 or view.role & (WEB | SECURE) == WEB
    if view.own_mac:
        return retried or not suspect
    to_cloud = view.role & CLOUD != 0 and not view.receiver_home
    return (view.routed or view.sender_mac == 0) and (retried or (to_cloud and not suspect))


@compiled
def _hit(window: Row, view: Row) -> None:
    hand_over(window, view)
    view.rule = Rule.PACKET_FLOOD.value
    if view.shape == Shape.TALK.value and view.packets <= UNACKNOWLEDGED:
        view.rule = Rule.CONNECTION_FLOOD.value
    elif view.shape == Shape.REPLY.value or view.shape == Shape.ERROR.value:
        direct = view.proto == Proto.TCP.value and view.sender_home and is_aimed_at_service(view)
        view.rule = Rule.PACKET_FLOOD.value if direct else Rule.REFLECTION.value
    view.key = view.series_key = victim_key(view)
    view.hold, view.idle = HOLD_ATTACK, IDLE_FLOOD
    if view.receiver_home:
        # A flood from inside is news, however many have come from outside.
        inside = np.int64(view.sender_home) << 32
        attacked = view.proto if view.rule == Rule.REFLECTION.value else view.service
        view.series_key, view.wave_key = key_of(view.key, inside), key_of(attacked + inside, _WAVE)
    elif view.known:
        view.key, view.shared_key, view.idle = bot_key(view), view.key, IDLE_BOT
        view.series_key = view.key
    elif view.sender_mac:
        view.series_key = key_of(view.sender_mac, _BOT)


@compiled
def victim_key(view: Row) -> int:
    return key_of(view.receiver, _VICTIM)


@compiled
def bot_key(view: Row) -> int:
    return key_of(view.sender, _BOT)
