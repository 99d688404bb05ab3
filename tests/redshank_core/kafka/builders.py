import numpy as np

from redshank_core.flows import FLOW, SECOND
from redshank_core.kafka.batches import Batch, FlowHeader
from redshank_core.kafka.records import Record

HOME = ("192.168.0.0/16",)


def flows_at(*seconds, dport=80):
    flows = np.zeros(len(seconds), FLOW)
    flows["released"], flows["dport"], flows["spkts"] = seconds, dport, 1
    flows["start"] = flows["end"] = flows["released"] * SECOND
    return flows


def flow_header(sequence=0, watermark=0, **fields):
    usual = {"segment": "home", "sensor": "a", "boot": "one", "home_net": HOME, "live": True}
    return FlowHeader(sequence=sequence, watermark=watermark, **usual | fields)


def flow_batch(sequence, watermark, *seconds, **fields):
    return Batch(flow_header(sequence, watermark, **fields), flows_at(*seconds), np.empty((len(seconds), 0)))


def record(time=0.0, value=None, **headers):
    return Record(0, 0, time, b"home", value, headers)
