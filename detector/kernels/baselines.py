"""Judges a device's flow against its profile, and learns it if nothing is wrong."""

import numpy as np

from detector.kernels.channels import (
    SHORTEST_GAP,
    faded,
    follow,
    is_regular,
    judge_channel,
    uploaded,
)
from detector.kernels.habits import (
    add,
    add_service,
    find_service,
    has,
    keep_calendar,
    learn_peer,
    learn_target,
    rhythm,
    service_code,
)
from detector.kernels.ports import ADMIN, CLOUD, COMMAND, HOUSEKEEPING, WEB
from detector.kernels.rules import DAY, HOLD_ATTEMPT, HOLD_CHANGE, HOUR, IDLE_CHANGE, MINUTE, Rule
from detector.kernels.tables import Table, find, mix
from detector.kernels.view import SYN, Shape
from redshank_core.flows import Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto, Service

MEGABYTE = 1e6
# After so many new services in a day, a device's further ones share a finding.
_SEPARATE_CHANGES = 3
# Bytes of DNS over TCP: a question for the root, and a pair for a long name.
_SHORTEST_QUESTION, _LONGEST_QUESTIONS = 19, 150
_SERVICE, _DOOR, _BEACON, _UPLOAD, _MANY = np.arange(501, 506) << 32


@compiled
def judge(profile: Row, hosts: Table, view: Row, flow: Row) -> bool:
    keep_calendar(profile, view)
    service = find_service(profile, view)
    view.hold, view.idle = HOLD_CHANGE, IDLE_CHANGE
    if view.payload == 0 or view.shape == Shape.DATAGRAM.value:
        view.hold = HOLD_ATTEMPT
    if view.receiver_home:
        return _judge_neighbour(profile, hosts, view, service)
    channel = follow(profile, view)
    if channel.rule == 0 and (not view.role & HOUSEKEEPING or _is_disguised(view, flow)):
        channel.rule = judge_channel(profile, channel, view, flow, service)
    service_key = mix(view.device, service_code(view) + _SERVICE)
    if _is_upload(profile, channel, view, service):
        view.rule, view.observed, view.usual = Rule.UPLOAD.value, channel.volume, profile.peak
        view.shared_key = mix(channel.network, channel.service + _UPLOAD)
        view.routine = not channel.novel
    elif channel.rule:
        view.rule, view.observed = channel.rule, channel.period
        view.shared_key = mix(channel.network, channel.service + _BEACON)
    elif service < 0 and view.mature and _is_new_service(profile, view):
        view.rule, view.key = Rule.NEW_SERVICE.value, service_key
        view.shared_key = mix(channel.service, _SERVICE)
        view.routine = view.known_peer or view.role & CLOUD != 0
        profile.changes += channel.flows == 1
        if profile.changes > _SEPARATE_CHANGES and not view.role & CLOUD:
            # Apart from empty attempts, which may yet turn out to be a scan.
            view.shared_key = mix(view.device, _MANY + (view.payload > 0))
        channel.told = channel.flows
        return True
    else:
        return False
    view.hold = HOLD_CHANGE
    view.key, view.parent_key = mix(view.shared_key, view.device), service_key
    if view.rule == Rule.ODD_CHANNEL.value and channel.failures * 2 < channel.attempts:
        # Most of these are a maker's own protocol, which is worth one look however its servers move.
        view.key, view.routine = mix(view.device, _BEACON), True
    if channel.told == 0 and (channel.novel or view.rule != Rule.UPLOAD.value):
        view.earlier_flows, view.first_ns = channel.flows - 1, channel.first_ns
    channel.told = channel.flows
    return True


@compiled
def _is_disguised(view: Row, flow: Row) -> bool:
    """Firewalls let the ports of names and time through, so command channels borrow them."""
    named = flow.service == Service.DNS.value and flow.traits & Trait.SERVICE_SEEN.value != 0
    lookup = named or (view.port == 53 and _SHORTEST_QUESTION <= view.payload < _LONGEST_QUESTIONS)
    return view.proto == Proto.TCP.value and view.port in (53, 123) and view.payload > 0 and not lookup


@compiled
def _is_new_service(profile: Row, view: Row) -> bool:
    if view.role & HOUSEKEEPING or (profile.varied and not view.role & (ADMIN | COMMAND)):
        return False
    if view.proto == Proto.TCP.value:
        return view.flags & SYN != 0 and view.shape != Shape.REPLY.value
    return view.shape == Shape.TALK.value or view.shape == Shape.DATAGRAM.value


@compiled
def _is_upload(profile: Row, channel: Row, view: Row, service: int) -> bool:
    sent = uploaded(view)
    if not view.mature or sent == 0:
        return view.at < channel.uploading and not view.fresh
    # Cameras upload clips when something moves, so the first days' peak says little below some megabytes.
    least = (5 if service >= 0 and profile.day < 3 else 2) * MEGABYTE
    to_stranger = min(max(least, 30 * profile.peak), max(20 * MEGABYTE, 4 * profile.peak))
    in_all = max(25 * MEGABYTE, 10 * profile.peak)
    volume = faded(profile.volume, view.until - profile.volume_at) + sent
    unusual = (channel.novel and channel.volume > to_stranger) or (volume > in_all and sent > volume / 1000)
    if not unusual and view.at > channel.uploading:
        return False
    if unusual:
        channel.uploading = view.until + HOUR
    profile.volume = profile.day_peak = 0.0
    return True


@compiled
def _judge_neighbour(profile: Row, hosts: Table, view: Row, service: int) -> bool:
    if not view.mature:
        return False
    if view.shape == Shape.RADIO.value:
        novel = not view.known_peer and not _is_radio_broadcast(view)
    else:
        opening = view.flags & SYN != 0 if view.proto == Proto.TCP.value else view.fresh
        # Hubs and phones use their neighbours' web ports all the time; a plug that starts to is news.
        admin = view.role & ADMIN or (view.role & WEB and service < 0 and not profile.varied)
        if not admin or not opening or view.shape > Shape.DATAGRAM.value:
            return False
        novel = not has(profile.doors, mix(view.receiver, view.service))
        number = find(hosts, view.receiver_mac, view.now) if novel else -1
        if number >= 0 and hosts.rows[number].address == view.receiver and not hosts.rows[number].shared:
            # The neighbour may have a new lease.
            novel = not has(profile.doors, mix(view.receiver_mac, view.service))
    if novel:
        view.rule, view.key = Rule.NEW_NEIGHBOUR.value, mix(view.device, view.service + _DOOR)
        view.shared_key = mix(view.receiver, view.service + _DOOR)
        view.routine = service >= 0 or not view.role & ADMIN
    return novel


@compiled
def _is_radio_broadcast(view: Row) -> bool:
    short = view.receiver_lo >> 32 == 0
    return view.receiver_lo & 0xFFF8 == 0xFFF8 if short else view.receiver_lo == 0xFFFF_FFFF_FFFF


@compiled
def learn(profile: Row, view: Row, accepted: bool) -> None:
    """Take a judged flow as normal: nothing was wrong with it, or an operator accepted its new service."""
    # The first probes of a scan come here too, so a failed attempt teaches nothing until it is repeated.
    failed = view.shape == Shape.SYN.value and not accepted
    if view.receiver_home:
        if view.role & (ADMIN | WEB) and not (failed and view.mature):
            add(profile.doors, mix(view.receiver, view.service))
            add(profile.doors, mix(view.receiver_mac, view.service))
        if (
            view.shape == Shape.TALK.value
            or view.shape == Shape.RADIO.value
            or (view.answered and not failed)
        ):
            learn_peer(profile, view)
            learn_target(profile, view)
        if view.role and not failed:
            _use_service(profile, view)
        return
    channel = profile.channels[view.channel]
    profile.volume = faded(profile.volume, view.until - profile.volume_at) + uploaded(view)
    profile.volume_at = max(profile.volume_at, view.until)
    profile.day_peak = max(profile.day_peak, profile.volume)
    if not view.mature:
        profile.peak = max(profile.peak, profile.volume)
    if channel.last - channel.first > 2 * DAY and channel.uploading == 0:
        channel.novel = False
    if (failed and channel.flows < 3) or view.shape == Shape.ERROR.value or view.shape == Shape.REPLY.value:
        return
    # A connection whose start we missed is no proof that its service is an old one.
    free = accepted or not view.mature or profile.varied or view.shape == Shape.ECHO.value
    if not free and not view.role & HOUSEKEEPING and find_service(profile, view) < 0:
        return
    service = _use_service(profile, view)
    if not channel.novel:
        if view.shape == Shape.TALK.value or channel.flows >= 2:
            learn_peer(profile, view)
        service.held |= channel.held >= 30 * MINUTE
        if is_regular(channel):
            service.rhythms |= rhythm(channel.period * 1.0)


@compiled
def _use_service(profile: Row, view: Row) -> Row:
    number = find_service(profile, view)
    service = profile.services[number if number >= 0 else add_service(profile, view)]
    gap = view.at - service.at
    if gap >= SHORTEST_GAP and (view.flags & SYN or view.mature or view.proto != Proto.TCP.value):
        # A device that polls another address each time has its rhythm in the service, not in a channel.
        service.streak = service.streak + 1 if abs(gap - service.gap) < 0.25 * gap else 0
        service.at, service.gap = view.at, gap
        if service.streak >= 4 and not view.mature:
            service.rhythms |= rhythm(gap)
    return service
