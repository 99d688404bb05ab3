"""For a detection that keeps habits of its own: has it watched the segment for long enough?"""

import numpy as np

from detector.context.flows import Flows
from detector.engine.counter import Composite
from detector.engine.history import History
from detector.flow_layout import DAY


class Settling(Composite):
    """The baselines may be older than the detection, after an upgrade or when it was switched off."""

    def __init__(self) -> None:
        self.began = History(400 * DAY, limit=4, lasting=True)

    def settled_at(self, flows: Flows) -> int:
        """In observed time. Call it with every batch."""
        first = flows.take(np.zeros(1, np.intp))
        return int(self.began.add(first, by=first.now * 0, value=first.now).first_value[0]) + flows.learning
