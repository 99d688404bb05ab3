"""What outlasts a conversation: what was lately asked, and the names that led devices to addresses."""

import numpy as np

from redshank_core.facts import NameSource
from redshank_core.flows import SECOND
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled
from sensors.content.layout import Reading

_LATELY = 3600 * SECOND


@compiled
def is_new(reading: Reading, item: np.uint64) -> bool:
    """Has the packet's sender not sent this to its receiver within the hour? Now it has."""
    packet, recall = reading.packet, reading.recall
    key = mix(mix(mix(item, packet["src_lo"]), packet["dst_lo"]), packet["dport"])
    slot = slot_of(key, len(recall["recent_keys"]))
    known = (
        recall["recent_keys"][slot] == key and abs(packet["time"] - recall["recent_times"][slot]) < _LATELY
    )
    recall["recent_keys"][slot], recall["recent_times"][slot] = key, packet["time"]
    return not known


@compiled
def remember_name(reading: Reading, hi: np.uint64, lo: np.uint64, name: np.ndarray, size: int) -> None:
    """The packet told its receiver that the name, the first `size` bytes of `name`, is at this address."""
    recall = reading.recall
    key = _asked(reading.packet["dst_hi"], reading.packet["dst_lo"], hi, lo)
    slot = slot_of(key, len(recall["address_keys"]))
    kept = recall["address_names"][slot]
    recall["address_keys"][slot] = key if size <= len(kept) else np.uint64(0)
    for index in range(len(kept)):
        kept[index] = name[index] if index < size else 0


@compiled
def find_name(recall: Row, packet: Row) -> int:
    """The slot of the name that led the packet's sender to its receiver, or -1."""
    key = _asked(packet["src_hi"], packet["src_lo"], packet["dst_hi"], packet["dst_lo"])
    slot = slot_of(key, len(recall["address_keys"]))
    return slot if recall["address_keys"][slot] == key else -1


@compiled
def tell_name(recall: Row, slot: int, facts: Row) -> None:
    kept = recall["address_names"][slot]
    for index in range(len(kept)):
        facts["names"][index] = kept[index]
    facts["name_source"] = NameSource.DNS_ANSWER


@compiled
def _asked(asker_hi: np.uint64, asker_lo: np.uint64, hi: np.uint64, lo: np.uint64) -> np.uint64:
    return mix(mix(mix(mix(1, asker_hi), asker_lo), hi), lo)
