"""What became of the input. Every packet is in a flow or counted here with a reason."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    packets: int = 0
    # Rows of a flow log, and records from a flow exporter.
    records: int = 0
    flows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    # Packets that are in a tunnel's own flow, as what they carry could not be read.
    unread_tunnels: int = 0
    # Packets that are in their flow, though a reader failed on their content.
    unread_content: int = 0
    clock_steps: int = 0
    evicted: int = 0

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] += int(count)
