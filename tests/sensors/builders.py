import io
import struct
import zipfile

import numpy as np

from redshank.synthetic.packets import Host, pcap
from redshank_core.addresses import format_address
from redshank_core.flows import concat
from sensors.capture.parser import CaptureParser
from sensors.decode.decoder import Decoder
from sensors.meter.stage import FlowMeter
from sensors.packet_layout import PACKET
from sensors.replay import Replay
from sensors.settings import SensorSettings
from sensors.tally import Tally

T0 = 1_700_000_000.0
CAMERA, HUB, CLOUD = Host("192.168.1.40"), Host("192.168.1.10"), Host("203.0.113.9", ttl=50)
CAMERA6, HUB6 = Host("fd00::40"), Host("fd00::10")


def decode(capture, tally=None, chunk=2**20, **options):
    """A capture's bytes as packet rows."""
    parser, decoder = CaptureParser(), Decoder(tally or Tally(), **options)
    parts = [np.zeros(0, PACKET)]
    for at in range(0, len(capture), chunk):
        piece = capture[at : at + chunk]
        parser.space()[: len(piece)] = piece
        parts += [decoder.decode(frames) for frames in parser.parse(len(piece))]
    return concat(parts)


def meter(rows, tally=None, max_flows=4096, **options):
    stage = FlowMeter(max_flows, tally or Tally(), **options)
    return concat([batch.flows for batch in [*stage.add(rows), *stage.finish()]])


def flows_of(packets, tally=None, link_type=1, **options):
    """The flows of these packets, in order of their start."""
    flows = meter(decode(pcap(packets, link_type), tally), tally, **options)
    return flows.take(np.argsort(flows["start"], kind="stable"))


def one_flow(packets, **options):
    (flow,) = flows_of(packets, **options)
    return flow


def listed(flows):
    """Every field of each flow, in a form that can be compared."""
    return list(zip(*(flows[name].tolist() for name in flows.dtype.names), strict=True))


def ends(flow):
    src, dst = (format_address(flow[f"{side}_hi"], flow[f"{side}_lo"]) for side in ("src", "dst"))
    return src, int(flow["sport"]), dst, int(flow["dport"])


def mac(host):
    return int.from_bytes(host.hardware, "big")


def counts(flow):
    return int(flow["spkts"]), int(flow["dpkts"])


def block(kind, body, order="<"):
    """One pcapng block."""
    body += bytes(-len(body) % 4)
    return struct.pack(order + "II", kind, len(body) + 12) + body + struct.pack(order + "I", len(body) + 12)


def pcapng(packets, order="<", resolution=6, link_type=1):
    section = block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1), order)
    interface = block(1, struct.pack(order + "HHIHHB3x", link_type, 0, 0, 9, 1, resolution), order)
    blocks = [section, interface]
    for time, frame in packets:
        stamp = divmod(round(time * 1e6) * 10 ** (resolution - 6), 2**32)
        blocks.append(block(6, struct.pack(order + "5I", 0, *stamp, len(frame), len(frame)) + frame, order))
    return b"".join(blocks)


def zeek_row(ts, **fields):
    ends = {"id.orig_h": CAMERA.ip, "id.orig_p": 50_000, "id.resp_h": HUB.ip, "id.resp_p": 443}
    talk = {"proto": "tcp", "service": "ssl", "duration": 1.0, "conn_state": "SF", "history": "ShADadfF"}
    sizes = {"orig_bytes": 300, "resp_bytes": 900, "orig_ip_bytes": 540, "resp_ip_bytes": 1060}
    return {"ts": ts} | ends | talk | sizes | {"orig_pkts": 6, "resp_pkts": 4} | fields


ZEEK_FIELDS = list(zeek_row(0))


def zeek_tsv(rows, fields=ZEEK_FIELDS):
    lines = ["\t".join("-" if row[name] is None else str(row[name]) for name in fields) for row in rows]
    return "\n".join(["#separator \\x09", "\t".join(["#fields", *fields]), *lines, ""])


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def read_paths(*paths):
    source = Replay([str(path) for path in paths], SensorSettings())
    return source, concat([batch.flows for batch in source.batches()])
