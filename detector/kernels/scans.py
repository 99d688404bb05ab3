"""Scans: one sender's failed attempts on many hosts or many ports."""

from detector.kernels.aim import fade, note_port
from detector.kernels.circumstances import hosts_served
from detector.kernels.layouts import TARGETS
from detector.kernels.ports import SECURE
from detector.kernels.probes import (
    DOUBTFUL,
    asks_the_time,
    has_data_for_high_port,
    is_cut_short,
    is_first_contact,
    is_reached,
    may_punch_hole,
    scan_key,
)
from detector.kernels.rules import HOLD_ATTACK, HOLD_FOR_FLOOD, IDLE_ATTACK, MINUTE, Rule
from detector.kernels.tables import Table, fingerprint, key_of, touch
from detector.kernels.view import Shape, forget_hit, network
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

SECONDS = 30 * MINUTE
# Failed targets in that time: hosts on one port, ports on one host, or any mix of the two.
HOSTS, PORTS, MIXED = 16, 16, 40
# TCP fails for a reason, so within one minute fewer hosts are enough.
HOSTS_IN_A_MINUTE = 10
# A poller may have as many hosts down as up, but no more than this.
_MOST_DOWN = 48
# No client goes through TARGETS addresses of its cloud in this time.
_RUSH_SECONDS = 10
# While a scan is open, a probe belongs to it if this many others share its host or its port.
_RELATED = 4


@compiled
def watch_scans(sweeps: Table, windows: Table, view: Row, flow: Row, weight: float, scanning: bool) -> bool:
    """`scanning` says that the sender has an open scan."""
    view.sweep = touch(sweeps, view.sender, view.now, view.now + SECONDS)
    sweep = sweeps.rows[view.sweep]
    if view.shape == Shape.DATAGRAM.value:
        fade(sweep.ports)
        note_port(sweep.ports, view, sweep.ports.latest)
    target = _note(sweep, view, weight)
    hosts = ports = mixed = 0.0
    recent = rushed = networks = 0
    for n in range(sweep.used):
        other = sweep.targets[n]
        age = abs(view.at - other.at)
        if age < SECONDS:
            mixed += min(other.host_weight, other.port_weight)
            ports += other.port_weight * (other.host == target.host)
            if other.service == target.service:
                hosts += other.host_weight * (age < MINUTE or not other.passing)
                recent += other.failed and age < MINUTE
                networks += other.failed and age < MINUTE and not other.pooled
                rushed += (other.failed or other.host_weight > 0) and age < _RUSH_SECONDS
    if scanning:
        retry = target.tries > 3 and target.host_weight + target.port_weight == 0
        found = not retry and max(hosts, rushed, ports * (target.port_weight > 0)) >= _RELATED
    else:
        served = hosts_served(windows, view)
        down = min(served, _MOST_DOWN) if view.receiver_home else 0.0
        found = hosts >= max(HOSTS, down) or ports >= PORTS or rushed >= TARGETS
        if view.shape == Shape.SYN.value and weight == 1 and not is_cut_short(view, flow):
            found |= _is_burst(view, recent, networks, served)
        mixed *= mixed >= down
    if found or (mixed >= MIXED and target.host_weight > 0):
        forget_hit(view)  # a flood may have claimed the flow
        view.rule, view.key = Rule.SCAN.value, scan_key(view)
        spraying = view.shape == Shape.DATAGRAM.value and view.payload > 0 and ports > hosts
        view.hold = HOLD_FOR_FLOOD if spraying or view.shape == Shape.ARP.value else HOLD_ATTACK
        view.idle, view.mixed = IDLE_ATTACK, mixed >= MIXED
        view.series_key = key_of(view.key, view.receiver if ports > hosts else view.service)
        return True
    target.flows += 1
    return False


@compiled
def _is_burst(view: Row, hosts: int, networks: int, served: float) -> bool:
    if hosts < HOSTS_IN_A_MINUTE:
        return False
    if view.receiver_home or not view.sender_home:
        return hosts > served
    # A cloud's pool lies in a few networks, and when a usual service fails everywhere, the uplink is down.
    return 2 * networks > hosts and (served >= 1 or not view.known_service)


@compiled
def _note(sweep: Row, view: Row, weight: float) -> Row:
    host, place = fingerprint(view.receiver), -1
    wider, subnet = network(view), fingerprint(key_of(view.receiver_hi, view.receiver_lo >> 8))
    pooled = adjacent = False
    for n in range(sweep.used):
        target = sweep.targets[n]
        if target.service != view.service:
            continue
        if view.at - target.at >= SECONDS:
            place = n if target.host == host else place
        elif target.host == host:
            # A scanner moves on. What keeps trying the same target is a client whose server is down.
            target.tries += 1
            if target.tries > 3 and view.at - target.at > MINUTE:
                target.host_weight = target.port_weight = 0.0
                target.at, target.flows, target.failed = view.at, 0, False
            return target
        else:
            pooled |= target.network == wider
            adjacent |= target.subnet == subnet
    if place < 0:
        place, sweep.next = sweep.next, (sweep.next + 1) % TARGETS
        sweep.used = min(sweep.used + 1, TARGETS)
    target = sweep.targets[place]
    target.network, target.subnet, target.pooled = wider, subnet, pooled
    _begin(target, view, weight)
    # A device that is cut off tries its cloud's other addresses, so each network counts once.
    usual = view.shape == Shape.SYN.value and (view.known_service or view.role & SECURE != 0)
    if pooled and usual and view.sender_home and not view.receiver_home:
        target.host_weight = min(target.host_weight, DOUBTFUL * adjacent)
    return target


@compiled
def _begin(target: Row, view: Row, weight: float) -> None:
    target.host, target.service = fingerprint(view.receiver), view.service
    target.at, target.first_ns, target.flows = view.at, view.start_ns, 0
    target.tries, target.passing = 1, is_reached(view) or asks_the_time(view)
    target.failed = view.shape == Shape.SYN.value and not view.known_target
    target.host_weight = 0.0 if view.known_target else weight
    target.port_weight = 1.0 if view.proto == Proto.TCP.value or not view.payload else weight
    # Answers to discovery, a stream's reports and NAT traversal go to many such ports of one host.
    if has_data_for_high_port(view):
        brief = view.packets <= 3 and view.payload < 64 * view.packets
        target.port_weight = DOUBTFUL * (brief and not may_punch_hole(view))
    if is_reached(view):
        target.host_weight = DOUBTFUL * is_first_contact(view)
        target.port_weight *= view.proto == Proto.TCP.value
