"""Packets that wait for later ones, with their facts."""

import numpy as np

from redshank_core.flows import concat
from sensors.fact_layout import FACTS
from sensors.packet_layout import PACKET

_NO_PACKETS, _NO_ROWS = np.zeros(0, PACKET), np.zeros(0, f"V{FACTS.itemsize}")


class Held:
    """Thousands may wait through hundreds of batches, so their facts are not copied for each."""

    def __init__(self) -> None:
        self.packets = _NO_PACKETS
        self._rows, self._used = _NO_ROWS, 0

    @property
    def facts(self) -> np.ndarray:
        return self._rows[: self._used].view(FACTS)

    def before(self, packets: np.ndarray, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These packets behind those that wait, and the facts of all."""
        if not len(self.packets):
            return packets, facts
        joined = concat([self.packets, packets])
        numbers = joined["facts"][len(self.packets) :]
        numbers[numbers > 0] += self._used
        used = self._used + len(facts)
        if used > len(self._rows):
            self._rows, earlier = np.empty(2 * used, _NO_ROWS.dtype), self._rows[: self._used]
            self._rows[: self._used] = earlier
        self._rows[self._used : used], self._used = facts.view(_NO_ROWS.dtype), used
        return joined, self.facts

    def keep(self, packets: np.ndarray, facts: np.ndarray) -> None:
        """What is left of those that `before` gave."""
        has_their_facts = len(self.packets) > 0
        self.packets = concat([packets]) if len(packets) else _NO_PACKETS
        numbers = self.packets["facts"]
        wanted = numbers[numbers > 0] - 1
        if not has_their_facts or 2 * len(wanted) <= self._used:
            self._rows, self._used = facts.view(_NO_ROWS.dtype)[wanted], len(wanted)
            numbers[numbers > 0] = np.arange(len(wanted)) + 1
