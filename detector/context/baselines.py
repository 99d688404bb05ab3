"""Holds each flow against its device's baseline, and then learns from it what would be no news."""

import math

import numpy as np

from detector.context.devices import MEMORY
from detector.context.exclusions import BREADTH, UPLOADS, Ruling, ruling_on
from detector.context.ports import ADMIN, HOUSEKEEPING, SECURE, WEB
from detector.context.profile import (
    add,
    add_service,
    find_service,
    has,
    hour_bit,
    is_off_hours,
    keep_calendar,
    note_newcomer,
    target_key,
)
from detector.context.reading import SYN
from detector.engine.slots import USED, Slots, find, is_full, key_of, touch
from detector.flow_layout import DAY, HOUR, MINUTE, Shape
from redshank_core.jit import Row, compiled, kernel
from redshank_core.vocabulary import Proto

UPLOAD_SECONDS = 3.0 * HOUR
# An outside client that is handed this much more than it sent has been given an upload.
SERVED_BYTES = 100_000
# Longer than a daily report is apart.
_LONG_SLEEP = 36 * HOUR
# A flow that began long before we saw it, or has a wrong stamp, makes its device only this much older.
_LONGEST_HEAD_START = 2 * HOUR
# So many services of neighbours in its first day make a device a poller, a hub or a server.
_POLLER_TARGETS = 32
# With so many more, the filter of peers starts to vouch for strangers. The real peers are learnt again.
_FILLING_PEERS = 256
# A new peer is a usual one once it has been called for this long without an incident.
PROBATION = 2 * DAY
# Longer than a client backs off.
_OUTAGE_SECONDS = 30 * MINUTE
# So many records of continuing connections make holding them a habit.
HOLDS = 10
_DNS = 53
_EXCLUDED, _ACCEPTED = Ruling.EXCLUDED.value, Ruling.ACCEPTED.value


@kernel
def recall_and_learn(
    profiles: Slots, views: np.ndarray, index: np.ndarray, first: int, exclusions: Slots, learning: int
) -> int:
    for n in range(first, len(index)):
        view = views[n]
        served = view.inbound and view.back_payload > SERVED_BYTES + view.payload
        if served:
            view.device = view.receiver_mac if view.receiver_is_device else view.receiver
        number = _profile_of(profiles, view) if view.device else -1
        view.learnt_at = view.service_since = np.inf
        if number < 0:
            view.enrolled = False
            continue
        profile = profiles.rows[number]
        keep_calendar(profile, view)
        _recall_device(profile, view, exclusions, learning)
        if served:
            view.enrolled = True
            _learn_upload(profile, view, view.back_payload - view.payload)
        elif view.shape != Shape.GROUP.value:
            _recall_and_learn_flow(profile, view, exclusions)
        if is_full(profiles):
            return n + 1
    return len(index)


@compiled
def _profile_of(profiles: Slots, view: Row) -> int:
    """`view.learnt_at` still holds when the host was first seen."""
    number = find(profiles, view.device, view.now)
    if not view.enrolled or view.shape == Shape.ARP.value or view.shape == Shape.GROUP.value:
        return number
    if number >= 0:
        profile = profiles.rows[number]
        # A device that was tried out and put away has shown no habits. Only once, as some always sleep.
        put_away = profile.seen - profile.born < HOUR and view.now - profile.seen > _LONG_SLEEP
        if put_away and not profile.restarted:
            profile.born, profile.restarted = view.now, True
    number = touch(profiles, view.device, view.now, view.now + MEMORY)
    profile = profiles.rows[number]
    if view.now - profile.born < HOUR:
        first_seen = view.learnt_at if view.now - view.learnt_at < HOUR else view.at
        profile.born = min(
            profile.born, np.int64(max(min(first_seen, view.at), view.now - _LONGEST_HEAD_START))
        )
    return number


@compiled
def _recall_device(profile: Row, view: Row, exclusions: Slots, learning: int) -> None:
    view.learnt_at, view.days_known = profile.born + learning, profile.day
    view.mature, view.off_hours = view.at >= view.learnt_at, is_off_hours(profile, view)
    if exclusions.counts[USED] and ruling_on(exclusions, view, BREADTH) == _EXCLUDED:
        _narrow(profile, exclusions.rows[find(exclusions, key_of(view.device, BREADTH), view.now)])
    view.varied, view.poller = profile.varied, profile.first_targets >= _POLLER_TARGETS
    view.usual_peers = profile.peer_count
    if exclusions.counts[USED] and ruling_on(exclusions, view, UPLOADS) == _EXCLUDED:
        excluded = exclusions.rows[find(exclusions, key_of(view.device, UPLOADS), view.now)]
        profile.yesterdays_peak = 0.0
        if excluded.first < view.learnt_at:
            profile.first_peak = 0.0
    view.usual_upload = max(profile.first_peak, profile.peak)


@compiled
def _narrow(profile: Row, before: Row) -> None:
    """Once: what its sweep reached makes a device no computer, poller or browser."""
    if profile.narrowed != before.first:
        profile.narrowed, profile.varied = before.first, before.varied
        if profile.peer_count - before.peers > _FILLING_PEERS and not before.varied:
            profile.peers[:] = 0
        profile.peer_count = min(profile.peer_count, before.peers)
        profile.first_targets *= before.poller


@compiled
def _recall_and_learn_flow(profile: Row, view: Row, exclusions: Slots) -> None:
    on_service = on_peer = on_target = Ruling.NONE.value
    if exclusions.counts[USED]:
        on_service = ruling_on(exclusions, view, np.int64(view.habit))
        on_peer = ruling_on(exclusions, view, view.receiver)
        on_target = ruling_on(exclusions, view, target_key(view)) if view.receiver_home else on_target
    place = find_service(profile, view) if on_service != _EXCLUDED else -1
    view.usual_service = place >= 0 or on_service == _ACCEPTED
    if place >= 0:
        view.service_since = profile.services[place].since
        view.holds_service = profile.services[place].holds >= HOLDS
    view.usual_peer = on_peer != _EXCLUDED and has(profile.peers, view.receiver)
    view.accepted_peer = on_peer == _ACCEPTED
    # A filter that browsing has filled also has addresses that do not exist, and excuses only browsing.
    vouched = view.usual_peer and (view.role & SECURE != 0 or not has(profile.peers, ~view.receiver))
    # Knowing a neighbour vouches for asking whether it is there, but not for trying its other ports.
    view.usual_target = vouched and (view.port == 0 or not view.receiver_home)
    if view.receiver_home:
        view.usual_target |= on_target != _EXCLUDED and has(profile.targets, target_key(view))
        view.usual_admin = (
            view.role & ADMIN != 0 and on_target != _EXCLUDED and _uses_admin_port(profile, view)
        )
    _follow_uplink(profile, view)
    if view.refused or not (view.enrolled or view.shape == Shape.ARP.value):
        return
    if view.receiver_home:
        wanted = _learn_neighbour(profile, view, on_peer != _EXCLUDED)
    else:
        wanted = _learn_outside(profile, view, on_peer != _EXCLUDED)
    if view.shape == Shape.ARP.value:
        return
    if (view.usual_peer and view.usual_service) or not view.mature:
        profile.hours_today |= hour_bit(view, np.int64(0))
    if wanted and on_service != _EXCLUDED:
        service = profile.services[place if place >= 0 else add_service(profile, view)]
        service.at, view.service_since = max(service.at, view.at), service.since
        if not view.fresh and view.proto == Proto.TCP.value and (view.usual_peer or not view.mature):
            service.holds = min(service.holds + 1, HOLDS)


@compiled
def _uses_admin_port(profile: Row, view: Row) -> bool:
    # The neighbour may have a new lease.
    by_mac = view.receiver_is_device and has(profile.admin_ports, key_of(view.receiver_mac, view.service))
    return by_mac or has(profile.admin_ports, key_of(view.receiver, view.service))


@compiled
def _follow_uplink(profile: Row, view: Row) -> None:
    """A device is cut off from when a usual peer or its resolver fails it until an outside host answers."""
    failed = view.shape == Shape.SYN.value and view.outbound and view.usual_peer and view.usual_service
    if failed or (view.shape == Shape.DATAGRAM.value and view.port == _DNS):
        profile.failed_at = max(profile.failed_at, view.at)
    elif view.shape == Shape.TALK.value and view.outbound and (view.answered or view.flags & SYN):
        profile.reached_at = max(profile.reached_at, view.at)
    profile.heard_back |= view.shape == Shape.TALK.value and view.answered
    view.heard_back = profile.heard_back
    view.cut_off = profile.failed_at > max(profile.reached_at, view.at - _OUTAGE_SECONDS)
    view.online = not view.cut_off and profile.reached_at > view.at - _OUTAGE_SECONDS


@compiled
def _learn_peer(profile: Row, view: Row) -> None:
    profile.peer_count += not view.usual_peer
    add(profile.peers, view.receiver)


@compiled
def _learn_neighbour(profile: Row, view: Row, may_be_peer: bool) -> bool:
    """True if the flow's service is to be learnt as well."""
    failed, radio = view.shape == Shape.SYN.value, view.shape == Shape.RADIO.value
    if view.role & ADMIN and not view.mature:
        add(profile.admin_ports, key_of(view.receiver, view.service))
        add(profile.admin_ports, key_of(view.receiver_mac, view.service))
        view.new_target = True
    served = view.shape == Shape.TALK.value or (view.answered and view.packets > 0 and not failed)
    if (served and not radio) or (radio and (view.usual_peer or not view.mature)):
        view.new_target |= not has(profile.targets, target_key(view))
        profile.first_targets += not view.mature and not has(profile.targets, target_key(view))
        add(profile.targets, target_key(view))
        if may_be_peer and view.shape != Shape.ARP.value:
            view.new_peer = not view.usual_peer
            _learn_peer(profile, view)
    news = view.mature and view.role & (ADMIN | WEB) != 0 and not (view.usual_service or view.varied)
    return view.role != 0 and not failed and not news


@compiled
def _learn_outside(profile: Row, view: Row, may_be_peer: bool) -> bool:
    """True if the flow's service is to be learnt as well."""
    _learn_upload(profile, view, view.payload - view.back_payload)
    if view.shape == Shape.ERROR.value or view.shape == Shape.REPLY.value or view.shape == Shape.ARP.value:
        return False
    failed = view.shape == Shape.SYN.value or (view.shape == Shape.ECHO.value and not view.answered)
    # Where a device turns while it is cut off is no habit.
    if failed and view.mature:
        return view.usual_service
    tries, settled = 3, True
    if not view.usual_peer and (view.mature or view.shape != Shape.TALK.value):
        newcomer = note_newcomer(profile, view)
        tries = newcomer.tries
        settled = view.at - newcomer.first > PROBATION if view.mature else tries >= 2
    view.new_peer = (view.usual_peer and not view.mature) or (not view.usual_peer and not failed)
    # A connection whose start we missed is no proof that its service is an old one.
    harmless = view.role & HOUSEKEEPING != 0 or view.shape == Shape.ECHO.value
    wanted = view.usual_service or not view.mature or harmless or (view.varied and not view.role & ADMIN)
    if may_be_peer and settled and wanted and not failed:
        _learn_peer(profile, view)
    # The first probes of a scan come here too, so a failed attempt teaches nothing until it is repeated.
    return wanted and (view.shape != Shape.SYN.value or tries >= 3)


@compiled
def _learn_upload(profile: Row, view: Row, surplus: int) -> None:
    """Bytes sent beyond those received, so that acknowledging a download is no upload."""
    if surplus <= 0:
        return
    profile.volume *= math.exp(-max(view.until - profile.volume_at, 0.0) / UPLOAD_SECONDS)
    profile.volume += surplus * UPLOAD_SECONDS / max(view.until - view.at, UPLOAD_SECONDS)
    profile.volume_at = max(profile.volume_at, view.until)
    profile.todays_peak = max(profile.todays_peak, profile.volume)
    if not view.mature:
        profile.first_peak = max(profile.first_peak, profile.volume)
