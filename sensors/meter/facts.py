"""Adds a packet's facts to its flow's. A slot's facts are touched only once it has some."""

import numpy as np

from redshank_core.facts import FIRST_PACKETS, SHAPE_BYTES, NameSource
from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled, outlined
from sensors.byte_layout import signed
from sensors.fact_layout import add_entries
from sensors.meter.layout import SRC, Table

_LARGEST_COUNT, _LARGEST_SIZE, _LARGEST_PAIRS = 2**16 - 1, 2**15 - 1, 2**8 - 1
_MILLISECOND = SECOND // 1000


@compiled
def facts_of(table: Table, slot: int) -> Row:
    if not table.tracks[slot]["has_facts"]:
        table.tracks[slot]["has_facts"] = True
        table.facts[slot] = table.no_facts[0]
    return table.facts[slot]


@compiled
def has_room(table: Table, slot: int, new: Row) -> bool:
    """For the packet's questions."""
    if new["name_source"] != NameSource.QUESTIONS or not table.tracks[slot]["has_facts"]:
        return True
    held = table.facts[slot]
    return held["name_source"] != NameSource.QUESTIONS or add_entries(held["names"], new["names"], False)


@outlined
def add_facts(held: Row, which: int, new: Row) -> None:
    counts, more = held["counts"], new["counts"]
    for index in range(len(counts)):
        counts[index] = min(signed(counts[index]) + more[index], _LARGEST_COUNT)
    for index in range(len(held["flags"])):
        held["flags"][index] |= new["flags"][index]
    _keep_first(held["answer_words"], new["answer_words"])
    _keep_first(held["offer_words"], new["offer_words"])
    if new["dhcp_options"][0]:
        _copy(held["dhcp_options"], new["dhcp_options"])
    if new["protocol"]:
        held["protocol"] = new["protocol"]
    if new["identity_source"] > held["identity_source"]:
        held["identity_source"] = new["identity_source"]
        _copy(held["identity"], new["identity"])
    if new["name_source"] > held["name_source"]:
        held["name_source"] = new["name_source"]
        _copy(held["names"], new["names"])
    elif new["name_source"] == held["name_source"] >= NameSource.CLAIMS:
        add_entries(held["names"], new["names"], True)
    if new["src_signs"]:
        held["side_words"][which, 0] |= new["src_signs"]
        add_entries(held["src_patterns"] if which == SRC else held["dst_patterns"], new["src_patterns"], True)
    _add_shape(held, which, new)


@compiled
def note_first_packet(table: Table, slot: int, which: int, size: int, time: int) -> None:
    track = table.tracks[slot]
    number = track["data_packets"]
    if number < FIRST_PACKETS:
        held = facts_of(table, slot)
        held["first_sizes"][number] = min(size, _LARGEST_SIZE) * (1 if which == SRC else -1)
        gap = max(0, time - track["last_data"]) // _MILLISECOND if number else 0
        held["first_gaps"][number] = min(gap, _LARGEST_COUNT)
        track["data_packets"], track["last_data"] = number + 1, time


@outlined
def turn_facts(held: Row) -> None:
    sides = held["side_words"]
    for index in range(sides.shape[1]):
        sides[0, index], sides[1, index] = sides[1, index], sides[0, index]
    for index in range(FIRST_PACKETS):
        held["first_sizes"][index] *= -1


@outlined
def clear_record_facts(held: Row) -> None:
    """What is of the whole conversation stays for its next record."""
    _zero(held["counts"])
    _zero(held["flags"])
    _zero(held["answer_words"])
    _zero(held["offer_words"])
    held["src_signs"] = held["dst_signs"] = held["identity_source"] = 0
    _zero(held["src_patterns"])
    _zero(held["dst_patterns"])
    _zero(held["identity"])
    _zero(held["dhcp_options"])
    if held["name_source"] >= NameSource.CLAIMS:
        held["name_source"] = 0
        _zero(held["names"])


@compiled
def _add_shape(held: Row, which: int, new: Row) -> None:
    classes = held["src_byte_classes"] if which == SRC else held["dst_byte_classes"]
    before = added = 0
    for index in range(len(classes)):
        before, added = before + classes[index], added + new["src_byte_classes"][index]
    # The inspector begins again with a conversation that it had to forget.
    if added == 0 or before + added > SHAPE_BYTES:
        return
    for index in range(len(classes)):
        classes[index] += new["src_byte_classes"][index]
    pairs, more = held["src_byte_pairs"] if which == SRC else held["dst_byte_pairs"], new["src_byte_pairs"]
    for index in range(len(pairs)):
        pairs[index] = min(signed(pairs[index]) + more[index], _LARGEST_PAIRS)


@compiled
def _keep_first(held: np.ndarray, new: np.ndarray) -> None:
    for word in held:
        if word:
            return
    _copy(held, new)


@compiled
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@compiled
def _zero(target: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = 0
