"""The loop over flows."""

import numpy as np

from detector.kernels.aim import is_methodical, stands_out
from detector.kernels.arp import watch_arp
from detector.kernels.baselines import judge
from detector.kernels.circumstances import checks_lease, follow_uplink, note_leasing, note_served
from detector.kernels.devices import enrol, identify, note_dhcp
from detector.kernels.findings import add_flow, claimed, finding_for, is_granted
from detector.kernels.floods import bot_key, victim_key, watch_floods, watch_held
from detector.kernels.guessing import watch_logins
from detector.kernels.habits import learn_target
from detector.kernels.learning import learn
from detector.kernels.probes import probe_weight
from detector.kernels.rules import BASELINES, CLASSIFIER, WINDOWS, Rule
from detector.kernels.scans import scan_key, watch_scans
from detector.kernels.tables import ROOM, Tables, find
from detector.kernels.verdicts import watch_verdicts
from detector.kernels.view import SYN, Shape, forget_hit, name_service, read_flow, turn
from redshank_core.flows import DHCP_NAME_BYTES, FLOW
from redshank_core.jit import Row, compiled, kernel
from redshank_core.vocabulary import Proto

_NAME_AT = FLOW.fields["dhcp_name"][1]  # type: ignore[index]


@kernel
def observe(
    segments: np.ndarray,
    tables: Tables,
    views: np.ndarray,
    home: np.ndarray,
    flows: np.ndarray,
    flow_bytes: np.ndarray,
    features: np.ndarray,
    categories: np.ndarray,
    probabilities: np.ndarray,
    first: int,
) -> int:
    """Take flows from `first` on. Returns where it stopped: for a review, for room, or at the end."""
    segment, view = segments[0], views[0]
    for n in range(first, len(flows)):
        flow = flows[n]
        now = max(flow.released + segment.offset, segment.clock)
        if now > segment.next_review:
            return n
        segment.clock = view.now = now
        view.category, view.probability = categories[n], probabilities[n]
        read_flow(view, flow, home, segment.offset)
        segment.began = min(segment.began, view.at)
        view.under_way = view.at < segment.began + 1
        if flow.dhcp_mac:
            name = flow_bytes[n, _NAME_AT : _NAME_AT + DHCP_NAME_BYTES]
            note_dhcp(tables.hosts, tables.bindings, view, flow, name)
        _decide(segment, tables, view, flow, features[n])
        if _is_crowded(tables):
            return n + 1
    return len(flows)


@compiled
def _decide(segment: Row, tables: Tables, view: Row, flow: Row, features: np.ndarray) -> None:
    forget_hit(view)
    view.scattered = view.apart = view.refused = False
    # Where we missed a connection's start, our device is far more often its client than its server.
    unseen_start = view.proto == Proto.TCP.value and not view.oriented and view.shape == Shape.TALK.value
    if unseen_start and view.receiver_home and not view.sender_home and view.port >= 1024 and not view.role:
        turn(view)
        name_service(view)
    identify(tables, view, segment.learning)
    view.cut_off = follow_uplink(tables.windows, view)
    hit = segment.layers & WINDOWS != 0 and _watch(tables, view, flow)
    profiled = False
    if not hit:
        if view.shape == Shape.ARP.value and view.profile >= 0 and view.packets and view.answered:
            learn_target(tables.profiles.rows[view.profile], view)
        if segment.layers & CLASSIFIER:
            hit = watch_verdicts(segment, tables.windows, tables.excuses, view)
        if not hit and view.shape == Shape.TALK.value and view.receiver_home and not view.sender_home:
            _face_served(tables, view, segment.learning)
        profiled = not hit and enrol(tables, view, np.int64(flow.vlan))  # type: ignore[arg-type]
    # Where a device turns while it is cut off is neither a change nor a habit.
    profiled &= not (view.cut_off and view.mature and not view.known_peer)
    if profiled:
        hit = judge(tables.profiles.rows[view.profile], tables.hosts, view, flow)
        if hit and not segment.layers & BASELINES:
            return
    if hit and not (profiled and is_granted(tables.grants, view, np.int64(0))):
        finding = finding_for(segment, tables.claims, tables.findings, view)
        if not finding.accepted:
            add_flow(tables, finding, view, flow, features)
            return
        if profiled:
            is_granted(tables.grants, view, finding.accepted)
    if profiled and not view.refused and (not hit or view.rule == Rule.NEW_SERVICE.value):
        learn(tables.profiles.rows[view.profile], view, hit)


@compiled
def _face_served(tables: Tables, view: Row, learning: int) -> None:
    """Much data that a device hands to an outside client is its upload too."""
    if view.back_payload > 100_000 + view.payload:
        turn(view)
        view.port, view.flags = 0, view.flags & ~SYN
        view.shape = Shape.REPLY.value
        name_service(view)
        identify(tables, view, learning)


@compiled
def _watch(tables: Tables, view: Row, flow: Row) -> bool:
    flood = False
    note_leasing(tables.windows, view)
    if view.shape == Shape.ARP.value:
        if watch_arp(tables.bindings, tables.hosts, tables.windows, view, flow):
            return True
        # Asking for an address that is in use is no probe, even if the answer was not captured.
        if view.packets == 0 or (not view.answered and find(tables.bindings, view.receiver, view.now) >= 0):
            return False
        # A router asks on behalf of whoever sends through it, and 0.0.0.0 checks that a lease is free.
        if view.routed or view.sender_lo & 0xFFFFFFFF == 0:
            return False
    elif view.shape >= Shape.GROUP.value:
        return False
    else:
        connection = view.shape == Shape.TALK.value and view.proto == Proto.TCP.value
        if connection and (watch_logins(tables.windows, view, flow) or watch_held(tables.windows, view)):
            return True
        methodical = view.shape == Shape.DATAGRAM.value and is_methodical(tables.sweeps, view)
        flood = watch_floods(tables.windows, view, flow, view.fresh or _is_flooding(tables, view), methodical)
        if flood and not view.scattered:
            return True
    weight = probe_weight(view, flow)
    if view.scattered and not stands_out(tables.callers, tables.windows, view, weight > 0) and flood:
        return True
    note_served(tables.windows, view)
    if weight == 0 or checks_lease(tables.windows, view):
        return flood
    scanning = claimed(tables.claims, tables.findings, scan_key(view), view.now) >= 0
    return watch_scans(tables.sweeps, tables.windows, view, flow, weight, scanning) or flood


@compiled
def _is_flooding(tables: Tables, view: Row) -> bool:
    found = False
    for key in (victim_key(view), bot_key(view)):
        found |= claimed(tables.claims, tables.findings, key, view.now) >= 0
    return found


@compiled
def _is_crowded(tables: Tables) -> bool:
    learnt = min(tables.bindings.counts[ROOM], tables.hosts.counts[ROOM], tables.profiles.counts[ROOM])
    recent = min(tables.windows.counts[ROOM], tables.sweeps.counts[ROOM], tables.callers.counts[ROOM])
    told = min(tables.grants.counts[ROOM], tables.claims.counts[ROOM], tables.findings.counts[ROOM])
    return min(learnt, recent, told, tables.excuses.counts[ROOM]) <= 0
