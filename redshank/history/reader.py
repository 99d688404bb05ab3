"""A history's flows as the batches that a capture would give."""

from collections.abc import Iterator
from itertools import groupby, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank.history import part
from redshank.history.folder import Folder, Part
from redshank.history.records import records_of
from redshank_core.addresses import Networks
from redshank_core.flows import END_OF_INPUT, FlowBatch, no_flows

_FLOWS_PER_BATCH = 16_384


class Stored(NamedTuple):
    segment: str
    home: Networks
    batch: FlowBatch


def read_history(folder: Path, since_us: int | None = None, until_us: int | None = None) -> Iterator[Stored]:
    """The flows that end at or after the one time, and start at or before the other. Raises InputError."""
    limits = -END_OF_INPUT if since_us is None else since_us, END_OF_INPUT if until_us is None else until_us
    with Folder(folder).reading() as parts:
        for segment, own in groupby(sorted(parts, key=lambda each: each.segment), lambda each: each.segment):
            home = None
            for table in _in_order(list(own), *limits):
                homes = table["home_net"].combine_chunks()
                changes = np.flatnonzero(np.diff(homes.indices.to_numpy())) + 1
                for first, end in pairwise([0, *changes.tolist(), len(table)]):
                    home = Networks(filter(None, homes[first].as_py().split(",")))
                    flows = records_of(table.slice(first, end - first))
                    yield Stored(segment, home, FlowBatch(flows, int(flows["released"][-1]) - 1))
            if home:
                yield Stored(segment, home, FlowBatch(no_flows(), END_OF_INPUT))


def _in_order(parts: list[Part], since_us: int, until_us: int) -> Iterator[pa.Table]:
    """Holds only the parts whose times overlap."""
    begins = {}
    for each in parts:
        if each.may_hold(since_us, until_us):
            with part.opened(each.path) as file:
                begins[each] = part.span(file, "released")[0]
    ordered, held = sorted(begins, key=begins.__getitem__), list[pa.Table]()
    for each, following in zip_longest(ordered, ordered[1:]):
        with part.opened(each.path) as file:
            table = part.read(file)
        start, end = (table[name].cast(pa.int64()).to_numpy() for name in ("start", "end"))
        fits = (end >= since_us) & (start <= until_us)
        table = pa.concat_tables([*held, table if fits.all() else table.filter(fits)]).combine_chunks()
        order = pc.sort_indices(table, [(name, "ascending") for name in ("released", "end", "start")])
        released = table["released"].take(order).to_numpy()
        ready = int(released.searchsorted(begins[following])) if following else len(table)
        for first in range(0, ready, _FLOWS_PER_BATCH):
            yield table.take(order[first : min(first + _FLOWS_PER_BATCH, ready)])
        held = [table.take(order[ready:])]
