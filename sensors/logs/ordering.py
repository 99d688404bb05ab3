"""A whole log's rows in order of their end, on a clock that never steps back."""

from collections.abc import Iterator

import numpy as np

from redshank_core.flows import END_OF_INPUT, SECOND, FlowBatch
from sensors.logs.connections import Connections
from sensors.records.blocks import in_blocks
from sensors.records.reorder import Reorder, steady_ends
from sensors.records.strays import DAY
from sensors.tally import Tally

# Each block sorts the whole horizon again.
_BLOCK_ROWS = 32_768
# A writer holds a row back for its time-out, so some are always late. After a step back, all are.
_LATE = 60 * SECOND
_STEP_ROWS = 1024


def in_order(batches: Iterator[np.ndarray], tally: Tally) -> Iterator[FlowBatch]:
    """Where the log goes back past the horizon and stays there, its clock stepped."""
    reorder, shift = Reorder(connections=Connections(tally)), 0
    for flows in in_blocks(batches, _BLOCK_ROWS):
        tally.flows += len(flows)
        flows["clock_shift"] = shift
        if shift > DAY:
            shift = _undo_step(flows, shift, reorder.latest_end)
        on_time = np.flatnonzero(steady_ends(flows) >= reorder.watermark * SECOND - _LATE)
        step = on_time[-1] + 1 if len(on_time) else 0
        if len(flows) - step >= _STEP_ROWS:
            yield reorder.add(flows[:step])
            flows = flows[step:]
            flows["clock_shift"] = shift = reorder.latest_end - int(np.median(flows["end"][:_STEP_ROWS]))
            tally.clock_steps += 1
        yield reorder.add(flows)
    yield reorder.release_until(END_OF_INPUT)


def _undo_step(flows: np.ndarray, shift: int, latest_end: int) -> int:
    """A clock that was far behind may be put right, which is no silence. Returns the shift from now on."""
    is_right = flows["end"] > latest_end - shift // 2
    if not is_right.any():
        return shift
    undone = max(latest_end - int(flows["end"][is_right].min()), 0)
    flows["clock_shift"][is_right] = undone
    return undone if is_right[-1] else shift
