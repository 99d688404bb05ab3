"""Floods: packets that lead to no conversation, or far more connections than a client needs."""

import numpy as np

from detector.kernels.ports import CLOUD, HOUSEKEEPING
from detector.kernels.rules import HOLD_ATTACK, IDLE_BOT, IDLE_FLOOD, Rule
from detector.kernels.tables import Table, find, mix, touch
from detector.kernels.view import SYN, Shape, name_service, turn
from detector.kernels.windows import hand_over, has_returned, pour
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

# 200 failed attempts at once, or 20 a second for long. Everything else is weighed against such an attempt.
SECONDS, THRESHOLD = 10.0, 200.0
# Packets a second: above a 4K camera's stream, and above a voice call's.
FASTEST_VIDEO, FASTEST_VOICE = 3000, 120
# No probe needs more bytes than this.
PROBE_BYTES = 200
# A stream or a transfer that is in a hurry fills its packets beyond this.
_FULL_BYTES = 1000
# Packets for each acknowledgement, beyond any offloading or delay.
_UNACKNOWLEDGED = 200
# Packets a second of a controller's shortest cycle, and the ports of EtherNet/IP's and PROFINET's I/O.
_FASTEST_CYCLE, _IO_PORTS = 2500, (2222, 34962, 34963)
_LIFE = 60
_CROWD, _SPREAD, _VICTIM, _BOT = np.arange(101, 105)


@compiled
def watch_floods(windows: Table, view: Row, suspect: bool) -> bool:
    """`suspect` is false for the later records of a flow whose first was no flood."""
    # Only our server's SYN-ACKs were captured: it is the one that is flooded.
    answering = view.shape == Shape.REPLY.value and view.sender_home and not view.receiver_home
    if answering and view.flags & SYN:
        turn(view)
        name_service(view)
        view.shape, view.known = Shape.SYN.value, False
    talk = view.shape == Shape.TALK.value
    # A flood tool repeats one packet; sound, video and files vary in size. Their bytes divide evenly only
    # by chance, which a stream that is judged once a minute would meet sooner or later.
    uniform = suspect and (view.packets == 0 or view.bytes % view.packets == 0)
    uniform &= not _is_cyclic(view)
    weight = _connection_weight(view, uniform, suspect) if talk else _packet_weight(view, uniform)
    if weight == 0:
        return False
    share = _crowd_share(view)
    service = mix(view.receiver, view.service + talk * (1 << 32))
    host = mix(view.receiver, _SPREAD + ((view.proto if view.port else 0) << 16))
    # Four windows: on the service and on the host whatever the port, each of all senders and of this one.
    for step in range(2 if talk else 4):
        on_host, alone = step >= 2, step % 2 == 1
        key = mix(host if on_host else service, view.sender if alone else _CROWD)
        if alone:
            part = weight * (share < 1 or (on_host and view.known))
        else:
            part = weight * share * (not (on_host and view.known))
        if part == 0 or (step == 0 and _is_drowned(windows, key, mix(host, _CROWD), view.now)):
            continue
        window = windows.rows[touch(windows, key, view.now, view.now + _LIFE)]
        if on_host and _is_port_scan(window, view):
            continue
        at = view.until if view.packets > 50 else view.at
        if pour(window, view, at, part, SECONDS, THRESHOLD):
            _hit(window, view)
            view.scattered = on_host and not alone
            return True
    return False


@compiled
def _is_cyclic(view: Row) -> bool:
    """A controller and its I/O send each other packets of one size every few milliseconds, port to port."""
    local = view.sender_home and view.receiver_home and view.proto == Proto.UDP.value
    if not local or view.port != view.sender_port or view.port < 1024:
        return False
    mutual = view.shape == Shape.TALK.value or view.port in _IO_PORTS
    return mutual and view.packets < _FASTEST_CYCLE * (view.until - view.at)


@compiled
def _is_drowned(windows: Table, key: int, spread: int, now: int) -> bool:
    """A flood on random ports is known already, and needs no window for each of them."""
    number = find(windows, spread, now)
    return number >= 0 and windows.rows[number].hot and find(windows, key, now) < 0


@compiled
def _is_port_scan(window: Row, view: Row) -> bool:
    """Small probes of many ports, from a sender that keeps coming back, are for the scan window."""
    if view.shape >= Shape.ECHO.value or view.packets > 8 or view.payload > PROBE_BYTES * view.packets:
        return False
    if view.proto == Proto.UDP.value and view.port >= 1024 and view.payload > 3 * view.packets:
        return False
    return has_returned(window, view)


@compiled
def _crowd_share(view: Row) -> float:
    """How much of a flow counts together with other senders' flows.

    After an outage all our devices call the same server at once, so each is judged alone.
    """
    if view.shape == Shape.TALK.value:
        return 0.2 if view.receiver_home and not view.sender_home else 0.0
    report = view.proto == Proto.UDP.value and view.payload > 0 and view.packets <= 50
    if view.known and (view.known_peer or report or view.role & CLOUD or view.shape == Shape.ECHO.value):
        return 0.0
    return 0.1 if view.sender_home and report else 1.0


@compiled
def _connection_weight(view: Row, uniform: bool, suspect: bool) -> float:
    if view.proto != Proto.TCP.value:
        return 0.2 * view.fresh + 0.05 * _extra_packets(view) * (uniform or view.port == 53)
    # A real stack stops when nothing is acknowledged. With no answer at all, we may see one direction only.
    unheeded = view.packets > _UNACKNOWLEDGED * max(view.back_packets, 1)
    unheeded &= view.answered or (suspect and not view.fresh)
    if unheeded and view.packets < view.payload < _FULL_BYTES * view.packets:
        return 0.05 * _extra_packets(view)
    # A thousand small messages a second are no client's work.
    small = 10 * view.packets < view.payload and view.payload + view.back_payload < PROBE_BYTES * view.packets
    if small and view.receiver_home and view.packets > 100 * max(view.until - view.at, 1.0):
        return 0.02 * _extra_packets(view)
    # Connections that are held open and idle use up a server's slots.
    if not view.closed and view.payload + view.back_payload < 2000:
        return 1.5 if view.fresh and view.flags & SYN else 0.5
    return 0.5 * view.fresh


@compiled
def _extra_packets(view: Row) -> float:
    """Within SECONDS. The first few are an attempt and its retries."""
    return max(view.packets - 4, 0) * SECONDS / max(view.until - view.at, SECONDS)


@compiled
def _packet_weight(view: Row, uniform: bool) -> float:
    inbound = view.receiver_home and not view.sender_home
    if view.shape == Shape.ERROR.value and not inbound:
        return 0.0
    extra = _extra_packets(view)
    if view.shape == Shape.SYN.value:
        return (2.0 if inbound else 1.0) + extra
    if view.proto == Proto.ICMP.value or view.proto == Proto.ICMP6.value:
        return 1.0 + 0.5 * extra
    if view.proto == Proto.TCP.value:
        return 1.0 + (0.05 * extra if uniform else 0.0)
    rate = view.packets / max(view.until - view.at, 0.001)
    # QUIC and TURN carry streams from their own ports. No other service's answers are one.
    unasked = inbound and view.sender_port not in (443, 3478)
    amplified = unasked and view.shape == Shape.REPLY.value
    if view.packets > 50 and not amplified:
        fastest = FASTEST_VIDEO
        if view.bytes < PROBE_BYTES * view.packets and not _is_cyclic(view):
            fastest //= 6
        elif unasked and view.bytes < _FULL_BYTES * view.packets:
            fastest //= 3
        if not uniform and rate < fastest:
            return 1.0 * view.fresh
        if rate < FASTEST_VOICE and not inbound:
            return 1.0 * view.fresh
    lookup = view.sender_home and (view.role & HOUSEKEEPING or view.shape == Shape.REPLY.value)
    return (0.25 if lookup else 1.0) + (0.2 if inbound else 0.1) * extra


@compiled
def _hit(window: Row, view: Row) -> None:
    hand_over(window, view)
    view.rule = Rule.PACKET_FLOOD.value
    if view.shape == Shape.TALK.value and view.packets <= _UNACKNOWLEDGED:
        view.rule = Rule.CONNECTION_FLOOD.value
    elif view.shape == Shape.REPLY.value or view.shape == Shape.ERROR.value:
        view.rule = Rule.REFLECTION.value
    view.key = victim_key(view)
    view.hold, view.idle = HOLD_ATTACK, IDLE_FLOOD
    if view.known and not view.receiver_home:
        view.key, view.shared_key, view.idle = bot_key(view), view.key, IDLE_BOT


@compiled
def victim_key(view: Row) -> int:
    return mix(view.receiver, _VICTIM)


@compiled
def bot_key(view: Row) -> int:
    return mix(view.sender, _BOT)
