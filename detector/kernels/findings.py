"""Findings: what the flows that a rule claimed add up to. Python turns them into incidents."""

import numpy as np

from detector.kernels.habits import service_code
from detector.kernels.ports import WEB
from detector.kernels.rules import GRANT, HOLD_FOR_FLOOD, NEVER, SERIES, TOGETHER, Rule
from detector.kernels.scans import SECONDS as SCAN_SECONDS
from detector.kernels.tables import Table, Tables, Whole, find, fingerprint, key_of, touch
from detector.kernels.tallies import vote
from detector.kernels.view import SYN, Shape
from redshank_core.flows import SECOND
from redshank_core.incident import MAX_SAMPLE_FLOWS
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

# Past this many in a segment, all further findings of a rule are one.
MAX_OPEN = 512
MIXED = -1
# Of a series or a wave, this many findings are told one by one. The next holds all the rest.
_SEPARATE = 2
_OVERFLOW, _SERIES = np.arange(701, 703)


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
    overflow = key_of(view.rule, _OVERFLOW) if full else 0
    for key in (view.key, view.parent_key, view.shared_key, overflow):
        number = claimed(claims, findings, key, now)
        if number >= 0 and (step != 1 or _grows_into(findings.rows[number], view)):
            break
        number = -1
        step += 1
    if number < 0:
        number = _join_or_open(segment, claims, findings, view, full)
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
def _join_or_open(segment: Row, claims: Table, findings: Table, view: Row, full: bool) -> int:
    """A series is one attack again and again. A wave is many at once that differ in one party."""
    now, groups = view.now, ((view.series_key, SERIES), (view.wave_key, view.idle))
    for key, lasts in groups:
        if key:
            group = claims.rows[touch(claims, key_of(key, _SERIES), now, now + lasts)]
            number = find(findings, group.finding, now) if group.opened > _SEPARATE else -1
            # An operator who accepted it has not seen what comes now.
            if number >= 0 and not findings.rows[number].accepted:
                return number
    segment.findings_made += 1
    segment.findings_open += 1
    number = touch(findings, segment.findings_made, now, now + NEVER)
    finding = findings.rows[number]
    _open(finding, view, full)
    for key, lasts in groups:
        if key:
            group = claims.rows[find(claims, key_of(key, _SERIES), now)]
            group.opened, group.finding = group.opened + 1, finding.key
            if group.opened > _SEPARATE:
                finding.idle = max(finding.idle, lasts)
    return number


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
    """A new service may turn out to be a beacon or an upload, and a scan a flood. It stays one incident."""
    receivers = finding.receivers
    same = receivers.leader == fingerprint(view.receiver)
    if view.rule <= Rule.CONNECTION_FLOOD.value:
        together = view.first_ns < finding.first_ns + HOLD_FOR_FLOOD * SECOND
        return same and together and finding.proto == view.proto and finding.rule <= Rule.PACKET_FLOOD.value
    if finding.senders.distinct > 1:
        # Devices take up the web for many reasons at once, so there nearly all must call this address.
        same = not view.role & WEB or (same and receivers.votes * 2 > receivers.total)
    return same and (finding.rule == Rule.NEW_SERVICE.value or finding.rule == view.rule)


@compiled
def _open(finding: Row, view: Row, overflow: bool) -> None:
    finding.rule, finding.due, finding.idle = view.rule, view.now + view.hold, view.idle
    finding.first_ns, finding.last_ns = view.first_ns, view.start_ns
    finding.proto, finding.sender_mac = view.proto, view.sender_mac
    finding.routine, finding.off_hours, finding.overflow = view.routine, view.off_hours, overflow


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
    finding.apart |= view.apart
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
    if vote(senders, fingerprint(view.sender), view.earlier_flows * (not view.many_senders) + 1):
        if senders.hi != view.sender_hi or senders.lo != view.sender_lo:
            finding.verified = False
        senders.hi, senders.lo, senders.mac = view.sender_hi, view.sender_lo, view.sender_mac
        senders.named, finding.sender_home = senders.leader, view.sender_home
        # A handshake proves an address, and so does the MAC of the device that we know to have it.
        shook = view.shape == Shape.TALK.value and view.proto == Proto.TCP.value and view.flags & SYN != 0
        finding.verified |= shook or (view.known and view.device == view.sender_mac)
    if vote(receivers, fingerprint(view.receiver), view.earlier_flows + 1):
        receivers.hi, receivers.lo, receivers.mac = view.receiver_hi, view.receiver_lo, view.receiver_mac
        receivers.named, finding.receiver_home = receivers.leader, view.receiver_home
    reflected = view.rule == Rule.REFLECTION.value and view.port != 0
    service = view.service - view.port + view.sender_port if reflected else view.service
    vote(finding.services, service, view.earlier_flows + 1)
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
            vote(finding.receivers, np.int64(target.host), np.int64(target.flows))
            vote(finding.services, np.int64(target.service), np.int64(target.flows))
            target.flows = 0
