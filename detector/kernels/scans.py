"""Scans: one sender's failed attempts on many hosts or many ports."""

import numpy as np

from detector.kernels.floods import PROBE_BYTES
from detector.kernels.layouts import TARGETS
from detector.kernels.ports import ADMIN, CLOUD, HOUSEKEEPING, ROLES, WEB
from detector.kernels.rules import HOLD_ATTACK, IDLE_ATTACK, MINUTE, Rule
from detector.kernels.tables import Table, fingerprint, mix, touch
from detector.kernels.view import ACK, FIN, SYN, Shape
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

SECONDS = 30 * MINUTE
# Failed targets in that time: hosts on one port, ports on one host, or any mix of the two.
HOSTS, PORTS, MIXED = 16, 16, 40
# TCP fails for a reason, so within one minute fewer hosts are enough.
HOSTS_IN_A_MINUTE = 10
# While a scan is open, a probe belongs to it if this many others share its host or its port.
_RELATED = 4
_DOUBTFUL = 0.3
_SCANNER = np.int64(201)


@compiled
def probe_weight(view: Row) -> float:
    """1 for a plain failed attempt, less where ordinary traffic fails in the same way, 0 for no probe."""
    outbound = view.sender_home and not view.receiver_home
    if not view.fresh or view.packets > 12:
        return 0.0
    if view.shape == Shape.SYN.value:
        # With the uplink down, a phone fails to reach dozens of HTTPS servers, and a device its cloud's pool.
        pool = view.port == 443 or (view.known_service and view.role & CLOUD and not view.role & WEB)
        return _DOUBTFUL if outbound and pool else 1.0
    if view.shape == Shape.TALK.value:
        empty = view.proto == Proto.TCP.value and view.flags & SYN and view.closed and not view.payload
        return 0.5 if empty and not (outbound and view.role & CLOUD) else 0.0
    if view.shape == Shape.STRAY.value:
        # The last packets of a connection that timed out look much the same.
        served = view.sender_port < 1024 or ROLES[view.sender_port] & (CLOUD | ADMIN)
        closing = outbound and view.flags & (FIN | ACK) == FIN | ACK
        if view.payload or (served and view.port >= 1024) or closing:
            return 0.0
        return _DOUBTFUL if outbound and view.role & CLOUD else 1.0
    if view.shape == Shape.DATAGRAM.value:
        traceroute = 33434 <= view.port < 33534
        if traceroute or view.payload > 2 * PROBE_BYTES * view.packets:
            return 0.0
        if outbound and view.role & (HOUSEKEEPING | WEB):
            return _DOUBTFUL
        return 0.5 if outbound and view.payload else 1.0
    if view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value:
        return 0.0 if view.answered else 0.5 if outbound else 1.0
    return 0.0


@compiled
def watch_scans(sweeps: Table, view: Row, weight: float, scanning: bool) -> bool:
    """`scanning` says that the sender has an open scan."""
    view.sweep = touch(sweeps, view.sender, view.now, view.now + SECONDS)
    sweep = sweeps.rows[view.sweep]
    target = _note(sweep, view, weight)
    hosts = recent = ports = mixed = 0.0
    for n in range(sweep.used):
        other = sweep.targets[n]
        age = abs(view.at - other.at)
        if age < SECONDS:
            mixed += min(other.host_weight, other.port_weight)
            ports += other.port_weight * (other.host == target.host)
            if other.service == target.service:
                hosts += other.host_weight
                recent += other.host_weight * (age < MINUTE)
    if scanning:
        retry = target.tries > 3 and target.host_weight + target.port_weight == 0
        found = not retry and max(hosts, ports * (target.port_weight > 0)) >= _RELATED
    else:
        burst = view.shape == Shape.SYN.value and weight == 1 and recent >= HOSTS_IN_A_MINUTE
        found = burst or hosts >= HOSTS or ports >= PORTS
    if found or (mixed >= MIXED and target.host_weight > 0):
        view.rule, view.key = Rule.SCAN.value, scan_key(view)
        view.hold, view.idle = HOLD_ATTACK, IDLE_ATTACK
        view.mixed = mixed >= MIXED
        return True
    target.flows += 1
    return False


@compiled
def scan_key(view: Row) -> int:
    return mix(view.sender, _SCANNER)


@compiled
def _note(sweep: Row, view: Row, weight: float) -> Row:
    host = fingerprint(view.receiver)
    for n in range(sweep.used):
        target = sweep.targets[n]
        if target.host == host and target.service == view.service:
            if view.at - target.at >= SECONDS:
                return _begin(target, view, weight)
            # A scanner moves on. What keeps trying the same target is a client whose server is down.
            target.tries += 1
            if target.tries > 3 and view.at - target.at > MINUTE:
                target.host_weight = target.port_weight = 0.0
                target.at, target.flows = view.at, 0
            return target
    target = sweep.targets[sweep.next]
    sweep.next = (sweep.next + 1) % TARGETS
    sweep.used = min(sweep.used + 1, TARGETS)
    return _begin(target, view, weight)


@compiled
def _begin(target: Row, view: Row, weight: float) -> Row:
    target.host, target.service = fingerprint(view.receiver), view.service
    target.at, target.first_ns, target.flows = view.at, view.start_ns, 0
    target.tries = 1
    target.host_weight = 0.0 if view.known_peer else weight
    target.port_weight = 1.0 if view.proto == Proto.TCP.value or not view.payload else weight
    # Answers to discovery, and NAT traversal, send data to many high ports of one host.
    if view.proto == Proto.UDP.value and view.port >= 1024 and view.payload > 3 * view.packets:
        target.port_weight = _DOUBTFUL * (view.payload < 64 * view.packets)
    return target
