"""Findings: what the flows that a rule claimed add up to. Python turns them into incidents."""

import numpy as np

from detector.kernels.habits import service_code
from detector.kernels.layouts import EXACT_COUNT, EXACT_SLOTS, REGISTERS
from detector.kernels.ports import WEB
from detector.kernels.rules import GRANT, NEVER, TOGETHER, Rule
from detector.kernels.scans import SECONDS as SCAN_SECONDS
from detector.kernels.tables import Table, Tables, Whole, find, fingerprint, mix, touch
from detector.kernels.view import SYN, Shape
from redshank_core.incident import MAX_SAMPLE_FLOWS
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

# Past this many in a segment, all further findings of a rule are one.
MAX_OPEN = 512
MIXED = -1
_OVERFLOW = np.int64(701)


@compiled
def claimed(claims: Table, findings: Table, key: int, now: int) -> int:
    """The number of the open finding that `key` leads to, or -1."""
    number = find(claims, key, now) if key else -1
    return find(findings, claims.rows[number].finding, now) if number >= 0 else -1


@compiled
def finding_for(segment: Row, claims: Table, findings: Table, view: Row) -> Row:
    """The hit's own finding, or the one it grew out of, or one that other devices share, or a new one."""
    now, number, step = view.now, -1, 0
    full = segment.findings_open >= MAX_OPEN
    overflow = mix(view.rule, _OVERFLOW) if full else 0
    for key in (view.key, view.parent_key, view.shared_key, overflow):
        number = claimed(claims, findings, key, now)
        if number >= 0 and (step != 1 or _grows_into(findings.rows[number], view)):
            break
        number = -1
        step += 1
    if number < 0:
        segment.findings_made += 1
        segment.findings_open += 1
        number = touch(findings, segment.findings_made, now, now + NEVER)
        _open(findings.rows[number], view, full)
    finding = findings.rows[number]
    finding.seen = now
    if step == 1 and finding.rule != view.rule:
        finding.rule, finding.routine, finding.observed = view.rule, view.routine, 0.0
        finding.due = min(finding.due, now + view.hold)
    segment.next_review = min(segment.next_review, finding.due)
    links = (view.key, view.shared_key if step else 0, overflow if step > 2 else 0)
    for n in range(3):
        if links[n]:
            lasts = min(TOGETHER, view.idle) if n == 1 else view.idle
            claim = claims.rows[touch(claims, links[n], now, now + lasts + 1)]
            claim.finding = finding.key
            if n == 0 and Rule.NEW_SERVICE.value <= view.rule <= Rule.UPLOAD.value:
                _note_change(claim, view)
    return finding


@compiled
def is_granted(grants: Table, view: Row, accepted: Whole) -> bool:
    """Did an operator accept this change of the device's? With `accepted`, one just has."""
    if not accepted and find(grants, view.key, view.now) < 0:
        return False
    grant = grants.rows[touch(grants, view.key, view.now, view.now + GRANT)]
    if accepted:
        grant.finding = accepted
        _note_change(grant, view)
    return True


@compiled
def _note_change(claim: Row, view: Row) -> None:
    claim.device = view.device
    claim.service = service_code(view) if view.rule == Rule.NEW_SERVICE.value else 0


@compiled
def _grows_into(finding: Row, view: Row) -> bool:
    """A new service that turns out to be a beacon or an upload stays one incident."""
    receivers = finding.receivers
    same = receivers.leader == fingerprint(view.receiver)
    if finding.senders.distinct > 1:
        # Devices take up the web for many reasons at once, so there nearly all must call this address.
        same = not view.role & WEB or (same and receivers.votes * 2 > receivers.total)
    return same and (finding.rule == Rule.NEW_SERVICE.value or finding.rule == view.rule)


@compiled
def _open(finding: Row, view: Row, overflow: bool) -> None:
    finding.rule, finding.due, finding.idle = view.rule, view.now + view.hold, view.idle
    finding.first_ns, finding.last_ns = view.first_ns, view.start_ns
    finding.proto, finding.sender_mac = view.proto, view.sender_mac
    finding.routine, finding.overflow = view.routine, overflow


@compiled
def add_flow(tables: Tables, finding: Row, view: Row, flow: Row, features: np.ndarray) -> None:
    if view.rule <= Rule.CONNECTION_FLOOD.value and finding.receivers.leader == fingerprint(view.receiver):
        # A flood warms several windows with the same flows.
        view.earlier_flows = view.earlier_packets = 0
    finding.flows += 1 + view.earlier_flows
    finding.packets += view.packets + view.earlier_packets
    finding.bytes += view.bytes
    finding.first_ns = min(finding.first_ns, view.first_ns)
    finding.last_ns = max(finding.last_ns, flow.end)
    finding.many_senders |= view.many_senders
    finding.routine &= view.routine
    finding.aimed |= view.aimed
    finding.talked |= view.shape == Shape.TALK.value and view.proto == Proto.TCP.value and view.payload > 0
    finding.observed = max(finding.observed, view.observed)
    finding.usual = view.usual
    if finding.proto != view.proto:
        finding.proto = MIXED
    if finding.sender_mac != view.sender_mac:
        finding.sender_mac = 0
    if view.mature and finding.sampled == 0:
        finding.usual_peers = tables.profiles.rows[view.profile].peer_count
    if view.rule == Rule.SCAN.value:
        _add_earlier_probes(finding, tables.sweeps.rows[view.sweep], view)
    senders, receivers = finding.senders, finding.receivers
    if _vote(senders, fingerprint(view.sender), view.earlier_flows * (not view.many_senders) + 1):
        if senders.hi != view.sender_hi or senders.lo != view.sender_lo:
            finding.verified = False
        senders.hi, senders.lo, senders.mac = view.sender_hi, view.sender_lo, view.sender_mac
        senders.named, finding.sender_home = senders.leader, view.sender_home
        # A handshake proves an address, and so does the MAC of the device that we know to have it.
        shook = view.shape == Shape.TALK.value and view.proto == Proto.TCP.value and view.flags & SYN != 0
        finding.verified |= shook or (view.known and view.device == view.sender_mac)
    if _vote(receivers, fingerprint(view.receiver), view.earlier_flows + 1):
        receivers.hi, receivers.lo, receivers.mac = view.receiver_hi, view.receiver_lo, view.receiver_mac
        receivers.named, finding.receiver_home = receivers.leader, view.receiver_home
    reflected = view.rule == Rule.REFLECTION.value and view.port != 0
    service = view.service - view.port + view.sender_port if reflected else view.service
    _vote(finding.services, service, view.earlier_flows + 1)
    if finding.sampled < MAX_SAMPLE_FLOWS:
        finding.samples[finding.sampled] = flow
        finding.sampled += 1
    finding.categories[view.category] += 1
    if view.category:
        finding.probability_sum += view.probability
        # By a margin, so that rounding in the model cannot decide which flow is shown.
        if view.probability > finding.surest + 0.01:
            finding.surest = view.probability
            for n in range(len(features)):
                finding.features[n] = features[n]


@compiled
def _add_earlier_probes(finding: Row, sweep: Row, view: Row) -> None:
    host = fingerprint(view.receiver)
    for n in range(sweep.used):
        target = sweep.targets[n]
        if target.flows == 0 or abs(view.at - target.at) >= SCAN_SECONDS:
            continue
        if view.mixed or target.host == host or target.service == view.service:
            finding.flows += target.flows
            finding.first_ns = min(finding.first_ns, target.first_ns)
            _vote(finding.receivers, np.int64(target.host), np.int64(target.flows))
            _vote(finding.services, np.int64(target.service), np.int64(target.flows))
            target.flows = 0


@compiled
def _vote(tally: Row, value: Whole, votes: Whole) -> bool:
    """Count a value that is not 0, and say whether it leads (Boyer and Moore's majority vote)."""
    tally.total += votes
    if tally.leader == value:
        tally.votes += votes
        return True
    tally.votes -= votes
    if tally.votes < 0:
        tally.leader, tally.votes = value, -tally.votes
    # Different values are counted exactly while they fit, and by HyperLogLog from there.
    scattered = mix(value, value)
    rank = 1
    while rank < 40 and not scattered >> (9 + rank) & 1:
        rank += 1
    register = scattered & (REGISTERS - 1)
    tally.registers[register] = max(tally.registers[register], rank)
    if tally.distinct <= EXACT_COUNT:
        slot = (scattered >> 40 & 0xFFFFF) % EXACT_SLOTS
        while tally.exact[slot] and tally.exact[slot] != value:
            slot = (slot + 1) % EXACT_SLOTS
        tally.distinct += tally.exact[slot] == 0
        tally.exact[slot] = value
    return tally.leader == value
