"""A cloud's new address takes over an old habit. A beacon comes on top of the habits."""

from detector.kernels.habits import rhythm
from detector.kernels.layouts import CHANNELS
from detector.kernels.ports import HOUSEKEEPING, WEB
from detector.kernels.rules import DAY, HOUR
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

LONGEST_PERIOD = 4 * HOUR
# With this many peers, a device's cloud changes its addresses all the time.
ROTATING_PEERS = 24


@compiled
def is_rotation(profile: Row, channel: Row, service: Row, view: Row) -> bool:
    beat = rhythm(channel.period * 1.0)
    usual = service.rhythms & (beat | beat << 1 | beat >> 1) != 0
    restless = usual and profile.peer_count >= ROTATING_PEERS
    replaced, same_network, carries_on, resting = True, False, False, False
    for n in range(CHANNELS):
        other = profile.channels[n]
        if not _is_sibling(other, channel):
            continue
        if _is_failing(channel) and _is_failing(other) and other.last > channel.first:
            return True  # it is cut off, and goes round its cloud's addresses
        same_network |= other.network == channel.network
        stopped = other.last < channel.first + 2 * channel.period
        replaced &= other.flows < 3 or stopped
        # A far slower habit has not stopped just because its next call is not due yet.
        resting |= other.period > 4 * channel.period and other.last > channel.first - 2 * other.period
        if _is_in_step(other, channel):
            carries_on |= other.last > channel.last - 2 * channel.period
            # The device may have been off, or cut off, between the two addresses.
            forerunner = other.last > channel.first - DAY and (usual or not other.novel)
        else:
            forerunner = restless and other.gaps < 3 and other.last > channel.first - 2 * channel.period
        if stopped and forerunner:
            if not _has_heir(profile, other, channel):
                return True
            carries_on = True
    if usual and (same_network or view.proto != Proto.TCP.value):
        return True
    # With more peers than places, the address that this one took over from may have been forgotten.
    if restless and (not carries_on or profile.crowded_at > channel.first - LONGEST_PERIOD):
        return True
    # A log shows a held connection only when it ends, so its absence proves nothing.
    reconnecting = service.held and (channel.failures > 0 or channel.held > channel.period)
    return replaced and (usual or reconnecting or not (resting or view.role & (WEB | HOUSEKEEPING)))


@compiled
def _is_sibling(other: Row, channel: Row) -> bool:
    return other.service == channel.service and other.key != channel.key and other.rule == 0


@compiled
def _is_failing(channel: Row) -> bool:
    return channel.failures >= 3 and channel.failures == channel.attempts


@compiled
def _is_in_step(other: Row, channel: Row) -> bool:
    return other.gaps >= 2 and channel.period / 1.5 < other.period < channel.period * 1.5


@compiled
def _has_heir(profile: Row, ended: Row, channel: Row) -> bool:
    """Has another address than the channel's a better claim to have taken over from `ended`?"""
    period = channel.period
    for n in range(CHANNELS):
        heir = profile.channels[n]
        if _is_sibling(heir, channel) and heir.key != ended.key and heir.first > ended.last:
            nearer = heir.network == ended.network != channel.network and heir.first < ended.last + 3 * period
            if nearer or (_is_in_step(heir, channel) and heir.first < channel.first - 3 * period):
                return True
    return False
