"""A device's traffic with each outside address and port: its rhythm, its persistence and its volume."""

import math

from detector.kernels.habits import service_code
from detector.kernels.layouts import CHANNELS
from detector.kernels.ports import CLOUD, COMMAND, WEB
from detector.kernels.rotation import LONGEST_PERIOD, is_rotation
from detector.kernels.rules import DAY, HOUR, MINUTE, Rule
from detector.kernels.tables import key_of
from detector.kernels.view import SYN, Shape, network
from redshank_core.flows import Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto, Service

# A beacon: this many gaps between calls, whose mean deviation is below this share of their mean.
# Jitter of 50% either way gives 0.25, and calls at random give 0.74.
GAPS, JITTER = 7, 0.35
SHORTEST_GAP, SHORTEST_BEACON = 3.0, 5 * MINUTE
# Orders are small.
CALL_BYTES = 50_000
PERSISTENT = 2 * HOUR
VOLUME_SECONDS = 3.0 * HOUR
# With this many peers, someone browses on the device.
BROWSING_PEERS = 200


@compiled
def follow(profile: Row, view: Row) -> Row:
    """The flow's channel, brought up to date."""
    channel = _find_channel(profile, view)
    tcp = view.proto == Proto.TCP.value
    if view.flags & SYN or not tcp:
        channel.attempts += 1
        channel.failures += view.shape == Shape.SYN.value
        _beat(channel, view.at)
    if tcp and view.shape != Shape.SYN.value and (not view.closed or view.until - view.at > MINUTE):
        pause = view.at - channel.last
        channel.held += (
            view.until - view.at + (pause if 0 < pause < 20 * MINUTE and not view.flags & SYN else 0)
        )
    channel.volume = faded(channel.volume, view.until - channel.last) + uploaded(view)
    channel.last = max(channel.last, view.until)
    channel.flows += 1
    channel.bytes += view.bytes + view.back_bytes
    return channel


@compiled
def faded(volume: float, seconds: float) -> float:
    return volume * math.exp(-max(seconds, 0.0) / VOLUME_SECONDS)


@compiled
def uploaded(view: Row) -> float:
    """Bytes sent beyond those received, so that acknowledging a download is no upload."""
    return (
        max(view.payload - view.back_payload, 0) * VOLUME_SECONDS / max(view.until - view.at, VOLUME_SECONDS)
    )


@compiled
def _find_channel(profile: Row, view: Row) -> Row:
    key = key_of(view.receiver, view.service)
    novel = view.mature and not view.known_peer
    weakest, lowest = 0, math.inf
    for n in range(CHANNELS):
        channel = profile.channels[n]
        if channel.key == key and view.at - channel.last < 8 * DAY:
            view.channel = n
            return channel
        worth = channel.last + min(channel.flows, 8) * HOUR + (channel.rule != 0) * DAY
        # New peers have half the places to themselves, or old ones would push them out between two calls.
        if worth < lowest and (n >= CHANNELS // 2) == novel:
            weakest, lowest = n, worth
    view.channel = weakest
    channel = profile.channels[weakest]
    if view.at - channel.last < LONGEST_PERIOD:
        profile.crowded_at = view.at
    channel.key, channel.service, channel.first_ns = key, service_code(view), view.start_ns
    channel.network = network(view)
    channel.first = channel.last = channel.beat = view.at
    channel.flows = channel.attempts = channel.failures = channel.gaps = channel.rule = channel.told = 0
    channel.period = channel.jitter = channel.held = channel.bytes = channel.volume = channel.uploading = 0.0
    channel.early, channel.novel = not view.mature, novel
    channel.named = False
    return channel


@compiled
def _beat(channel: Row, at: float) -> None:
    gap = at - channel.beat
    if gap < SHORTEST_GAP:
        return
    channel.beat = at
    channel.gaps += 1
    share = max(1 / channel.gaps, 1 / 12)
    if channel.gaps > 1:
        # One long pause must not hide the rhythm for good.
        gap = min(gap, 4.0 * channel.period)
        channel.jitter += (abs(gap - channel.period) - channel.jitter) * max(1 / (channel.gaps - 1), 1 / 12)
    channel.period += (gap - channel.period) * share


@compiled
def is_regular(channel: Row) -> bool:
    return channel.gaps >= 3 and channel.jitter < JITTER * channel.period


@compiled
def judge_channel(profile: Row, channel: Row, view: Row, flow: Row, service: int) -> int:
    """The rule that the channel breaks, or 0. `service` is its place in the profile, or -1."""
    age = channel.last - channel.first
    tcp = view.proto == Proto.TCP.value
    if channel.bytes > CALL_BYTES * max(channel.flows, age / MINUTE):
        return 0
    named = flow.traits & Trait.SERVICE_SEEN.value != 0
    chat = flow.service == Service.IRC.value or flow.service == Service.TELNET.value
    if tcp and (chat or (view.role & COMMAND and not named)) and age >= 10 * MINUTE:
        return Rule.COMMAND_CHANNEL.value if channel.flows >= 5 or channel.held >= 10 * MINUTE else 0
    if channel.novel and not (view.role & WEB and profile.peer_count >= BROWSING_PEERS):
        steady = is_regular(channel) and channel.gaps >= GAPS and channel.period <= LONGEST_PERIOD
        if steady and age >= SHORTEST_BEACON:
            if service < 0 or not is_rotation(profile, channel, profile.services[service], view):
                return Rule.BEACON.value
            channel.novel = False
        elif (
            channel.held >= PERSISTENT
            and channel.attempts
            and (service < 0 or not profile.services[service].held)
        ):
            return Rule.HELD_CHANNEL.value
    # No baseline vouches for what was there from the start, so it is judged by its looks.
    channel.named |= named
    # Of a connection that began before we came, the ports must show that our device is the client.
    ours = channel.attempts > 0 or view.sender_port > max(view.port, 1023)
    if tcp and not view.role & CLOUD and channel.early and ours and not channel.named:
        failing = channel.failures >= 30 and age >= PERSISTENT / 4
        lasting = channel.held >= PERSISTENT or (channel.gaps >= 20 and age >= PERSISTENT)
        if failing or lasting:
            return Rule.ODD_CHANNEL.value
    return 0
