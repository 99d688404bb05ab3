"""Judges a device's flow against its profile."""

import numpy as np

from detector.kernels.channels import (
    faded,
    follow,
    judge_channel,
    uploaded,
)
from detector.kernels.habits import (
    find_service,
    has,
    is_off_hours,
    keep_calendar,
    service_code,
)
from detector.kernels.ports import ADMIN, CLOUD, COMMAND, HOUSEKEEPING, WEB
from detector.kernels.rules import HOLD_ATTEMPT, HOLD_CHANGE, HOUR, IDLE_CHANGE, Rule
from detector.kernels.tables import Table, find, key_of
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
    view.off_hours = is_off_hours(profile, view)
    service = find_service(profile, view)
    view.hold, view.idle = HOLD_CHANGE, IDLE_CHANGE
    if view.payload == 0 or view.shape == Shape.DATAGRAM.value:
        view.hold = HOLD_ATTEMPT
    if view.receiver_home:
        return _judge_neighbour(profile, hosts, view, service)
    channel = follow(profile, view)
    if channel.rule == 0 and (not view.role & HOUSEKEEPING or _is_disguised(view, flow)):
        channel.rule = judge_channel(profile, channel, view, flow, service)
    service_key = key_of(view.device, service_code(view) + _SERVICE)
    if _is_upload(profile, channel, view, service):
        view.rule, view.observed, view.usual = Rule.UPLOAD.value, channel.volume, profile.peak
        view.shared_key = key_of(channel.network, channel.service + _UPLOAD)
        view.routine = not channel.novel
    elif channel.rule:
        view.rule, view.observed = channel.rule, channel.period
        view.shared_key = key_of(channel.network, channel.service + _BEACON)
    elif service < 0 and view.mature and _is_new_service(profile, view):
        view.rule, view.key = Rule.NEW_SERVICE.value, service_key
        view.shared_key = key_of(channel.service, _SERVICE)
        view.routine = view.known_peer or view.role & CLOUD != 0
        profile.changes += channel.flows == 1
        if profile.changes > _SEPARATE_CHANGES and not view.role & CLOUD:
            # Apart from empty attempts, which may yet turn out to be a scan.
            view.shared_key = key_of(view.device, _MANY + (view.payload > 0))
        channel.told = channel.flows
        return True
    else:
        return False
    view.hold = HOLD_CHANGE
    view.key, view.parent_key = key_of(view.shared_key, view.device), service_key
    view.series_key = key_of(service_key, view.rule)
    if view.rule == Rule.ODD_CHANNEL.value and channel.failures * 2 < channel.attempts:
        # Most of these are a maker's own protocol, which is worth one look however its servers move.
        view.key, view.routine = key_of(view.device, _BEACON), True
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
        novel = not has(profile.doors, key_of(view.receiver, view.service))
        number = find(hosts, view.receiver_mac, view.now) if novel else -1
        if number >= 0 and hosts.rows[number].address == view.receiver and not hosts.rows[number].shared:
            # The neighbour may have a new lease.
            novel = not has(profile.doors, key_of(view.receiver_mac, view.service))
    if novel:
        view.rule, view.key = Rule.NEW_NEIGHBOUR.value, key_of(view.device, view.service + _DOOR)
        view.shared_key = key_of(view.receiver, view.service + _DOOR)
        view.routine = service >= 0 or not view.role & ADMIN
    return novel


@compiled
def _is_radio_broadcast(view: Row) -> bool:
    short = view.receiver_lo >> 32 == 0
    return view.receiver_lo & 0xFFF8 == 0xFFF8 if short else view.receiver_lo == 0xFFFF_FFFF_FFFF
