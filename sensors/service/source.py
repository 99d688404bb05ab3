"""Where a sensor's flows come from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from redshank_core.flows import FlowBatch
from sensors.tally import Tally


@dataclass
class Condition:
    """What a source knows of how well it sees."""

    tally: Tally = field(default_factory=Tally)
    kernel_drops: int = 0
    restarts: int = 0
    # Files of a followed log that were gone or damaged before their end had been read.
    lost_logs: int = 0
    # Why it sees nothing now.
    problem: str = ""


class FlowSource(Protocol):
    # A few words that tell it from others on this host, such as the interface's name.
    name: str
    # A live source cannot wait, so its flows are spooled when Kafka is away. Any other is held back.
    live: bool
    # Set only if reading it again would yield the very same batches; then it names that content.
    fingerprint: str | None
    condition: Condition

    def batches(self) -> Iterator[FlowBatch]:
        """The last has the watermark END_OF_INPUT.

        A live source yields at least twice a second, flows or none, and ends when told to stop.
        """
