"""The parts of a device's profile: its services, its Bloom filters and its calendar."""

import math

import numpy as np

from detector.kernels.layouts import FILTER_WORDS, SERVICES
from detector.kernels.rules import DAY, HOUR, MEMORY
from detector.kernels.tables import Whole, key_of
from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

_BITS = FILTER_WORDS * 64
_GENERATION = 30 * DAY
# Streams and NAT traversal pick a new port from here up each time, so all of them are one service.
DYNAMIC_UDP, DYNAMIC_PORT = 10_000, 0xFFFF
# In a service's code: it is used on a neighbour.
LOCAL = 1 << 28


@compiled
def has(bloom: np.ndarray, key: int) -> bool:
    """A filter that has filled up has everything, so no peer is new to a device that talks to everyone."""
    found = True
    for n in range(3):
        bit = key >> (16 * n) & (_BITS - 1)
        found &= (bloom[bit >> 6] | bloom[FILTER_WORDS + (bit >> 6)]) >> (bit & 63) & 1 != 0
    return found


@compiled
def add(bloom: np.ndarray, key: int) -> None:
    for n in range(3):
        bit = key >> (16 * n) & (_BITS - 1)
        bloom[bit >> 6] |= 1 << (bit & 63)


@compiled
def learn_peer(profile: Row, view: Row) -> None:
    profile.peer_count += not has(profile.peers, view.receiver)
    add(profile.peers, view.receiver)


@compiled
def target_key(view: Row) -> int:
    return key_of(view.receiver, service_code(view))


@compiled
def learn_target(profile: Row, view: Row) -> None:
    profile.first_targets += not view.mature and not has(profile.targets, target_key(view))
    add(profile.targets, target_key(view))


@compiled
def keep_calendar(profile: Row, view: Row) -> None:
    age = view.now - profile.born
    if age // DAY != profile.day:
        profile.day, profile.changes = age // DAY, 0
        # The usual volume may double in a day, so that a slow upload cannot raise its own bar.
        profile.peak = max(0.98 * profile.peak, min(profile.day_peak, 2 * profile.peak + 1e5))
        profile.day_peak = 0.0
        profile.hours, profile.hours_today = profile.hours | profile.hours_today, 0
    if age // _GENERATION != profile.generation:
        profile.generation = age // _GENERATION
        profile.peer_count = (profile.peer_count + 1) // 2 if profile.peer_count > 16 else profile.peer_count
        for n in range(FILTER_WORDS):
            profile.peers[FILTER_WORDS + n], profile.peers[n] = profile.peers[n], 0
            profile.doors[FILTER_WORDS + n], profile.doors[n] = profile.doors[n], 0
            profile.targets[FILTER_WORDS + n], profile.targets[n] = profile.targets[n], 0


@compiled
def hour_bit(view: Row, shift: Whole) -> int:
    return 1 << (view.start_ns // SECOND // HOUR + shift) % 24


@compiled
def is_off_hours(profile: Row, view: Row) -> bool:
    """It takes a week to know a device's hours, and they move by one when the clocks change."""
    near = 0
    for shift in range(-1, 2):
        near |= hour_bit(view, shift)
    return profile.day >= 7 and not profile.hours & near


@compiled
def service_code(view: Row) -> int:
    dynamic = view.proto == Proto.UDP.value and view.port >= DYNAMIC_UDP
    return view.service | dynamic * DYNAMIC_PORT | view.receiver_home * LOCAL


@compiled
def find_service(profile: Row, view: Row) -> int:
    code = service_code(view)
    for n in range(SERVICES):
        if profile.services[n].code == code and view.at - profile.services[n].at < MEMORY:
            return n
    return -1


@compiled
def add_service(profile: Row, view: Row) -> int:
    oldest = 0
    for n in range(SERVICES):
        if profile.services[n].code == 0:
            oldest = n
            break
        if profile.services[n].at < profile.services[oldest].at:
            oldest = n
    service = profile.services[oldest]
    # With more services than fit, it is a computer or a phone, and one more means little.
    profile.varied = service.code != 0 and view.at - service.at < MEMORY
    service.code, service.at = service_code(view), view.at
    service.rhythms = service.streak = 0
    service.gap, service.held = 0.0, False
    return oldest


@compiled
def rhythm(seconds: float) -> int:
    """One bit for each half-octave of period."""
    return 1 << min(int(2 * math.log2(max(seconds, 2.0))), 60)
