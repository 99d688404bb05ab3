"""What some flows add up to: their totals, and their busiest senders, receivers and services."""

import numpy as np

from detector.engine.slots import Whole, key_of
from detector.flow_layout import Standing, record
from redshank_core.jit import Row, compiled, kernel
from redshank_core.vocabulary import CATEGORIES, Proto

SENDERS, RECEIVERS, SERVICES = range(3)
# So many different values are counted one by one. Past that, one more place goes to a majority vote among
# the rest, and HyperLogLog estimates their number.
EXACT_COUNT, REGISTERS, _SLOTS = 1024, 1024, 2048
MIXED = -1
_MILLION = 1_000_000

ENTRY = record(i8="key flows hi lo mac", flags="home proven")
# `at_least` is a number of values that came from an earlier release without the values themselves.
_TALLY = record(("slots", "i2", _SLOTS), ("registers", "u1", REGISTERS), i8="used total at_least")
TOTALS = record(
    ("tallies", _TALLY, 3),
    ("categories", "i8", len(CATEGORIES)),
    # `carrier` is the MAC on all its frames, or 0. `millionths` sums the probabilities exactly.
    i8="rows flows opened packets bytes first_ns last_ns fired_ns seen proto carrier millionths",
    f8="surest",
    flags="crowd talked",
)


@kernel
def add_up(totals: np.ndarray, entries: np.ndarray, views: np.ndarray, index: np.ndarray) -> int:
    """Returns the place in the batch of the flow that the classifier is now surest of, or -1."""
    total, surest = totals[0], -1
    for n in range(len(index)):
        view = views[index[n]]
        if view.standing >= Standing.SUMMARY.value and _is_counted(total, entries, view):
            continue
        _add_totals(total, view)
        _add_parties(total, entries, view)
        # By a margin, so that rounding in the model cannot decide which flow is shown.
        if view.standing == Standing.FLOW.value and view.category and view.probability > total.surest + 0.01:
            total.surest, surest = view.probability, view.position
    return surest


def distinct(tally: np.void) -> int:
    """Exact up to EXACT_COUNT, and within about 3% above that."""
    number = int(
        max(
            tally["at_least"], tally["used"] if tally["used"] <= EXACT_COUNT else estimate(tally["registers"])
        )
    )
    if max(number, tally["used"]) <= EXACT_COUNT:
        return number
    # Two digits, rounded down, so that it never exceeds the flows.
    number = min(number, int(tally["total"]))
    return max(number - number % 10 ** (len(str(number)) - 2), EXACT_COUNT + 1)


def estimate(registers: np.ndarray) -> float:
    number = 0.72 * REGISTERS**2 / np.exp2(-registers.astype(float)).sum()
    if number < 2.5 * REGISTERS and (empty := np.count_nonzero(registers == 0)):
        return REGISTERS * np.log(REGISTERS / empty)
    return number


@compiled
def _is_counted(total: Row, entries: np.ndarray, view: Row) -> bool:
    """Several counters may have counted the same flows between the same parties."""
    receivers, senders = total.tallies[RECEIVERS], total.tallies[SENDERS]
    if (
        view.start_ns > total.last_ns
        or not receivers.slots[_slot(receivers, entries[RECEIVERS], view.receiver)]
    ):
        return False
    crowd = view.standing == Standing.CROWD.value or total.crowd
    return crowd or senders.slots[_slot(senders, entries[SENDERS], view.sender)] != 0


@compiled
def _add_totals(total: Row, view: Row) -> None:
    proto = (view.service >> 16) - 1
    if total.flows == 0:
        total.first_ns, total.proto, total.carrier = view.start_ns, proto, view.sender_mac
    total.flows += view.flows
    total.opened += view.opened
    total.packets += view.packets
    total.bytes += view.bytes
    total.first_ns, total.last_ns = min(total.first_ns, view.start_ns), max(total.last_ns, view.end_ns)
    total.seen = max(total.seen, view.second)
    total.proto = total.proto if total.proto == proto else MIXED
    total.carrier *= total.carrier == view.sender_mac
    total.crowd |= view.standing == Standing.CROWD.value
    if view.standing == Standing.FLOW.value:
        total.fired_ns = total.fired_ns if total.rows else view.start_ns
        total.rows += 1
        total.talked |= view.shape == 0 and view.proto == Proto.TCP.value and view.payload > 0
        total.categories[view.category] += 1
        total.millionths += np.int64(view.probability * _MILLION) * (view.category != 0)


@compiled
def _add_parties(total: Row, entries: np.ndarray, view: Row) -> None:
    if view.standing != Standing.CROWD.value:
        sender = _vote(total.tallies[SENDERS], entries[SENDERS], view.sender, view.flows)
        if sender.key == view.sender:
            sender.hi, sender.lo, sender.home = view.sender_hi, view.sender_lo, view.sender_home
            sender.mac = sender.mac if view.sender_device == -1 else view.sender_device
            sender.proven |= view.proven
    receiver = _vote(total.tallies[RECEIVERS], entries[RECEIVERS], view.receiver, view.flows)
    if receiver.key == view.receiver:
        receiver.hi, receiver.lo, receiver.home = view.receiver_hi, view.receiver_lo, view.receiver_home
        receiver.mac = receiver.mac if view.receiver_device == -1 else view.receiver_device
    _vote(total.tallies[SERVICES], entries[SERVICES], np.int64(view.service), view.flows)


@compiled
def _slot(tally: Row, entries: np.ndarray, value: Whole) -> int:
    slot = key_of(value, value) >> 40 & (_SLOTS - 1)
    while tally.slots[slot] and entries[tally.slots[slot] - 1].key != value:
        slot = (slot + 1) & (_SLOTS - 1)
    return slot


@compiled
def _vote(tally: Row, entries: np.ndarray, value: Whole, votes: Whole) -> Row:
    """The value's entry, or the last one if the value has lost the vote for it."""
    tally.total += votes
    slot = _slot(tally, entries, value)
    if not tally.slots[slot]:
        scattered = key_of(value, value)
        register = scattered & (REGISTERS - 1)
        # A register holds the place of the lowest bit that was set, at its highest. It seldom rises.
        while not scattered >> 10 & ((1 << tally.registers[register]) - 1) and tally.registers[register] < 30:
            tally.registers[register] += 1
        if tally.used >= EXACT_COUNT:
            tally.used = EXACT_COUNT + 1
            return _vote_for_last(entries[EXACT_COUNT], value, votes)
        tally.used += 1
        tally.slots[slot], entries[tally.used - 1].key = tally.used, value
    entry = entries[tally.slots[slot] - 1]
    entry.flows += votes
    return entry


@compiled
def _vote_for_last(entry: Row, value: Whole, votes: Whole) -> Row:
    """Boyer and Moore's majority vote."""
    entry.flows += votes if entry.key == value else -votes
    if entry.flows < 0:
        entry.key, entry.flows, entry.mac, entry.proven = value, -entry.flows, 0, False
    return entry
