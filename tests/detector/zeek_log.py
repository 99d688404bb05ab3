"""Packets as a conn.log would tell them: a row for a whole connection, and no ARP, MACs or refusals."""

import json
import tempfile
from pathlib import Path

from redshank.pipeline import read_features
from redshank_core.addresses import format_address
from redshank_core.features import FeatureBatch
from redshank_core.flows import SECOND, TcpFlag, Trait
from redshank_core.vocabulary import PROTO_NAMES, SERVICE_NAMES, Proto
from simulation.metering import metered

SUMS = {
    "orig_pkts": "spkts",
    "resp_pkts": "dpkts",
    "orig_ip_bytes": "sbytes",
    "resp_ip_bytes": "dbytes",
    "orig_bytes": "src_payload",
    "resp_bytes": "dst_payload",
}


def as_zeek_log(packets):
    rows, latest = [], {}
    for flow in metered(packets).flows:
        if flow["proto"] == Proto.ARP:
            continue
        ends = flow[["src_hi", "src_lo", "sport", "dst_hi", "dst_lo", "dport", "proto"]].item()
        if not flow["traits"] & Trait.CONTINUES or ends not in latest:
            latest[ends] = first_row(flow)
            rows.append(latest[ends])
        row = latest[ends]
        row |= {name: row.get(name, 0) + int(flow[field]) for name, field in SUMS.items()}
        row["duration"] = flow["end"] / SECOND - row["ts"]
        row["history"] += history(flow["src_flags"], "S") + history(flow["dst_flags"], "H").lower()
    rows.sort(key=lambda row: row["ts"] + row["duration"])
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "conn.log")
        log.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return FeatureBatch.join(list(read_features([str(log)])))


def first_row(flow):
    return {
        "ts": flow["start"] / SECOND,
        "id.orig_h": format_address(flow["src_hi"], flow["src_lo"]),
        "id.orig_p": int(flow["sport"]),
        "id.resp_h": format_address(flow["dst_hi"], flow["dst_lo"]),
        "id.resp_p": int(flow["dport"]),
        "proto": "icmp" if flow["proto"] == Proto.ICMP6 else PROTO_NAMES[flow["proto"]],
        "service": SERVICE_NAMES[flow["service"]] if flow["traits"] & Trait.SERVICE_SEEN else "-",
        "conn_state": "OTH",
        "history": "",
    }


def history(flags, opening):
    letters = {opening: TcpFlag.SYN, "A": TcpFlag.ACK, "D": TcpFlag.PSH, "F": TcpFlag.FIN, "R": TcpFlag.RST}
    return "".join(letter for letter, flag in letters.items() if flags & flag)
