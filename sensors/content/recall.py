"""What outlasts a conversation: what was lately asked, and the names that led devices to addresses."""

import numpy as np

from redshank_core.flows import SECOND
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import compiled
from sensors.address_layout import remember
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
    remember(reading.recall, reading.packet["dst_hi"], reading.packet["dst_lo"], hi, lo, name[:size])
