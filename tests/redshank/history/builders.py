import io
import json

import numpy as np

from redshank.history.search import search
from redshank.history.settings import HistorySettings
from redshank.history.sql import run_sql
from redshank.history.writer import HistoryWriter
from redshank.output.flow_filter import FlowFilter
from redshank.output.flow_formats import FlowFormat
from redshank.output.result_formats import write_result
from redshank_core.addresses import Networks
from redshank_core.flows import END_OF_INPUT, SECOND, FlowBatch, concat
from tests.redshank.output.test_flows import T0, flow, written

HOME = Networks(["192.168.1.0/24"])


def series(count, seconds=1.0, first=0):
    """Flows of seven devices, so many seconds apart."""
    flows, numbers = np.repeat(flow(), count), np.arange(first, first + count)
    flows["src_lo"] += (numbers % 7).astype(np.uint64)
    flows["start"] = T0 * SECOND + (numbers * seconds * 10**6).astype(np.int64) * 1000
    flows["end"] = flows["start"] + 5 * SECOND
    flows["released"] = flows["end"] // SECOND + 10
    return flows


def writer(folder, **settings):
    return HistoryWriter(HistorySettings(dir=folder, **settings))


def store(folder, flows, pieces=1, segment="hall", home=HOME, **settings):
    with writer(folder, **settings) as history:
        for piece in np.array_split(flows, pieces):
            history.add(segment, home, FlowBatch(piece, 0))
            assert history.flush()
        history.add(segment, home, FlowBatch(flows[:0], END_OF_INPUT))
    return history.counts


def found(folder, **filters):
    return concat(list(search(folder, FlowFilter(**filters))))


def lines(flows):
    return sorted(written("json", flows).splitlines())


def parts(folder):
    return sorted(folder.rglob("*.parquet"))


def result(folder, query, form):
    with run_sql(folder, query) as tables:
        write_result(tables, FlowFormat(form), stream := io.BytesIO())
    return stream.getvalue().decode()


def rows(folder, query):
    return list(map(json.loads, result(folder, query, "json").splitlines()))
