import numpy as np

from redshank.synthetic.packets import pcap
from redshank_core.flows import concat
from redshank_core.names import entries_of
from sensors.capture.parser import CaptureParser
from sensors.content.inspector import Inspector
from sensors.decode.decoder import Decoder
from sensors.meter.stage import FlowMeter
from sensors.patterns.matcher import Matcher
from sensors.tally import Tally


def inspected(packets, patterns=(), chunk=2**20):
    """The flows of these packets with their facts, in order of their start. `chunk` cuts the batches."""
    capture, parser, decoder = pcap(packets), CaptureParser(), Decoder(Tally())
    inspector, meter, batches = Inspector(Matcher(patterns)), FlowMeter(4096, Tally()), []
    for at in range(0, len(capture), chunk):
        piece = capture[at : at + chunk]
        parser.space()[: len(piece)] = piece
        for frames in parser.parse(len(piece)):
            rows = decoder.decode(frames)
            batches += meter.add(rows, inspector.inspect(frames.data, rows))
    flows = concat([batch.flows for batch in [*batches, *meter.finish()]])
    return flows.take(np.argsort(flows["start"], kind="stable"))


def one_inspected(packets, **options):
    (flow,) = inspected(packets, **options)
    return flow


def texts(flow, field="names"):
    return entries_of(bytes(flow[field]))
