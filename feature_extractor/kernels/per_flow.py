"""The features that follow from one flow record, and its connection counts beside them."""

import numpy as np

from feature_extractor.kernels.columns import At
from feature_extractor.kernels.counts import COUNTED
from redshank_core.flows import SECOND
from redshank_core.jit import Row, compiled, kernel
from redshank_core.vocabulary import FlowState

_LARGEST_WINDOW = 255


@kernel
def describe_flows(flows: np.ndarray, counts: np.ndarray, values: np.ndarray) -> None:
    for index in range(len(flows)):
        flow, row = flows[index], values[index]
        _volume(flow, row)
        _headers(flow, row)
        _timing(flow, row)
        _application(flow, row)
        for which in range(len(COUNTED)):
            row[COUNTED[which]] = counts[which, index]


@compiled
def _volume(flow: Row, row: np.ndarray) -> None:
    spkts, dpkts, sbytes, dbytes = flow["spkts"], flow["dpkts"], flow["sbytes"], flow["dbytes"]
    duration = (flow["end"] - flow["start"]) / SECOND
    row[At.dur] = duration
    row[At.spkts], row[At.dpkts], row[At.sbytes], row[At.dbytes] = spkts, dpkts, sbytes, dbytes
    row[At.rate] = max(0, spkts + dpkts - 1) / duration if duration > 0 else 0.0
    row[At.sload], row[At.dload] = _load(sbytes, spkts, duration), _load(dbytes, dpkts, duration)
    row[At.smean], row[At.dmean] = _mean_size(sbytes, spkts), _mean_size(dbytes, dpkts)
    row[At.sloss], row[At.dloss] = flow["sloss"], flow["dloss"]


@compiled
def _load(size: int, packets: int, duration: float) -> float:
    return size * 8.0 * (packets - 1) / packets / duration if packets and duration > 0 else 0.0


@compiled
def _mean_size(size: int, packets: int) -> float:
    return np.floor(size / packets + 0.5) if packets else 0.0


@compiled
def _headers(flow: Row, row: np.ndarray) -> None:
    row[At.proto], row[At.service], row[At.state] = flow["proto"], flow["service"], flow["state"]
    row[At.sttl], row[At.dttl] = flow["sttl"], flow["dttl"]
    row[At.swin], row[At.dwin] = min(flow["swin"], _LARGEST_WINDOW), min(flow["dwin"], _LARGEST_WINDOW)
    row[At.stcpb], row[At.dtcpb] = flow["stcpb"], flow["dtcpb"]
    row[At.ct_state_ttl] = _state_ttl(flow["state"], flow["sttl"], flow["dttl"])
    same_address = flow["src_hi"] == flow["dst_hi"] and flow["src_lo"] == flow["dst_lo"]
    row[At.is_sm_ips_ports] = same_address and flow["sport"] == flow["dport"]


@compiled
def _state_ttl(state: int, sttl: int, dttl: int) -> int:
    """The data set's own lookup. Its TTLs are those of the lab that made it."""
    if state == FlowState.FIN and sttl in (62, 63, 254, 255) and dttl in (252, 253):
        return 1
    if state == FlowState.INT and sttl in (0, 62, 254) and dttl == 0:
        return 2
    if state == FlowState.CON and sttl in (62, 254) and dttl in (60, 252, 253):
        return 3
    if state == FlowState.ACC and sttl == 254 and dttl == 252:
        return 4
    if state == FlowState.CLO and sttl == 254 and dttl == 252:
        return 5
    return 6 if state == FlowState.REQ and sttl == 254 and dttl == 0 else 0


@compiled
def _timing(flow: Row, row: np.ndarray) -> None:
    # The record holds these in single precision; rounding to nanoseconds drops digits that mean nothing.
    row[At.sinpkt], row[At.dinpkt] = _rounded(flow["sinpkt"]), _rounded(flow["dinpkt"])
    row[At.sjit], row[At.djit] = _rounded(flow["sjit"]), _rounded(flow["djit"])
    row[At.synack], row[At.ackdat] = flow["synack"], flow["ackdat"]
    row[At.tcprtt] = np.rint((flow["synack"] + flow["ackdat"]) * SECOND) / SECOND


@compiled
def _rounded(milliseconds: float) -> float:
    return np.rint(milliseconds * 1e6) / 1e6


@compiled
def _application(flow: Row, row: np.ndarray) -> None:
    row[At.trans_depth] = row[At.ct_flw_http_mthd] = flow["http_requests"]
    row[At.response_body_len] = flow["http_body_bytes"]
    row[At.is_ftp_login], row[At.ct_ftp_cmd] = flow["ftp_logins"] > 0, flow["ftp_logins"]
