"""A device's baseline as a row: its services, its Bloom filters, its uploads and its calendar."""

import numpy as np

from detector.context.devices import MEMORY
from detector.context.reading import service_code
from detector.engine.slots import ROW, Whole, key_of
from detector.flow_layout import DAY, HOUR, record
from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled

SERVICES, NEWCOMERS, FILTER_WORDS = 24, 16, 32
_BITS = FILTER_WORDS * 64
GENERATION = 30 * DAY

# `holds` counts the records of connections that went on for over a minute.
_SERVICE = record(f8="since at", i4="code holds")
# An outside host that is not yet a usual peer.
_NEWCOMER = record(f8="first last", i4="host tries")
PROFILE = record(
    ("services", _SERVICE, SERVICES),
    ("newcomers", _NEWCOMER, NEWCOMERS),
    # Filters of two generations: the hosts that it talks to, the admin ports that it uses on neighbours,
    # and each service of a neighbour that has answered it.
    ("peers", "i8", 2 * FILTER_WORDS),
    ("admin_ports", "i8", 2 * FILTER_WORDS),
    ("targets", "i8", 2 * FILTER_WORDS),
    i8=ROW + "generation day peer_count first_targets narrowed date dates hours hours_today",
    # A day's largest upload waits for another day before it is usual, in case it was part of an incident.
    f8="volume volume_at first_peak peak yesterdays_peak todays_peak reached_at failed_at",
    flags="varied restarted heard_back",
)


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
def target_key(view: Row) -> int:
    return key_of(view.receiver, service_code(view))


@compiled
def find_service(profile: Row, view: Row) -> int:
    code = view.habit
    for n in range(SERVICES):
        if profile.services[n].code == code and view.at - profile.services[n].at < MEMORY:
            return n
        if profile.services[n].code == 0:
            break
    return -1


@compiled
def add_service(profile: Row, view: Row) -> int:
    oldest = 0
    for n in range(SERVICES):
        if profile.services[n].at < profile.services[oldest].at:
            oldest = n
    service = profile.services[oldest]
    # With more services than fit, it is a computer or a phone, and one more means little.
    profile.varied = service.code != 0 and view.at - service.at < MEMORY
    service.code, service.since, service.holds = view.habit, view.at, 0
    return oldest


@compiled
def note_newcomer(profile: Row, view: Row) -> Row:
    host, stalest = np.int32(view.receiver >> 8), 0
    for n in range(NEWCOMERS):
        if profile.newcomers[n].host == host:
            stalest = n
            break
        if profile.newcomers[n].last < profile.newcomers[stalest].last:
            stalest = n
    newcomer = profile.newcomers[stalest]
    if newcomer.host != host or view.at - newcomer.last > 8 * DAY:
        newcomer.host, newcomer.first, newcomer.tries = host, view.at, 0
    newcomer.last = view.at
    newcomer.tries += 1
    return newcomer


@compiled
def keep_calendar(profile: Row, view: Row) -> None:
    age = view.now - profile.born
    if age // DAY != profile.day:
        profile.day = age // DAY
        # The usual volume may double in a day, so that a slow upload cannot raise its own bar.
        usual = max(profile.first_peak, profile.peak)
        profile.peak = max(0.98 * profile.peak, min(profile.yesterdays_peak, 2 * usual + 1e5))
        profile.first_peak *= 0.98
        profile.yesterdays_peak, profile.todays_peak = profile.todays_peak, 0.0
    date = view.start_ns // SECOND // DAY
    if date > profile.date or date < profile.date - 1:
        profile.date, profile.dates = date, profile.dates + 1
        profile.hours, profile.hours_today = profile.hours | profile.hours_today, 0
    if age // GENERATION != profile.generation:
        profile.generation = age // GENERATION
        profile.peer_count = (profile.peer_count + 1) // 2 if profile.peer_count > 16 else profile.peer_count
        for n in range(FILTER_WORDS):
            profile.peers[FILTER_WORDS + n], profile.peers[n] = profile.peers[n], 0
            profile.admin_ports[FILTER_WORDS + n], profile.admin_ports[n] = profile.admin_ports[n], 0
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
    return profile.dates > 7 and not profile.hours & near
