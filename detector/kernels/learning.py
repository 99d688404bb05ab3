"""Takes a flow into its device's profile."""

import numpy as np

from detector.kernels.channels import (
    SHORTEST_GAP,
    faded,
    is_regular,
    uploaded,
)
from detector.kernels.habits import (
    add,
    add_service,
    find_service,
    hour_bit,
    learn_peer,
    learn_target,
    rhythm,
)
from detector.kernels.ports import ADMIN, HOUSEKEEPING, WEB
from detector.kernels.rules import DAY, MINUTE
from detector.kernels.tables import key_of
from detector.kernels.view import SYN, Shape
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto


@compiled
def learn(profile: Row, view: Row, accepted: bool) -> None:
    """Take a judged flow as normal: nothing was wrong with it, or an operator accepted its new service."""
    profile.hours_today |= hour_bit(view, np.int64(0))
    # The first probes of a scan come here too, so a failed attempt teaches nothing until it is repeated.
    failed = view.shape == Shape.SYN.value and not accepted
    if view.receiver_home:
        if view.role & (ADMIN | WEB) and not (failed and view.mature):
            add(profile.doors, key_of(view.receiver, view.service))
            add(profile.doors, key_of(view.receiver_mac, view.service))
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
