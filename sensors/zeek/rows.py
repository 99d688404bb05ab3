"""Columns of conn.log rows, as text or numbers, to flow records.

A bad value raises ValueError. Its text quotes the first row, as the parser reports it only for a lone one.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank_core.addresses import is_ipv4, parse_address
from redshank_core.flows import SECOND, Missing, TcpFlag, Trait
from redshank_core.vocabulary import PROTO_NAMES, SERVICE_NAMES, FlowState, Proto, Service
from sensors.packet_layout import LATEST_TIME
from sensors.port_layout import MDNS_PORT
from sensors.records.normalise import LARGEST_COUNT, blank_flows, complete, orient, pair_icmp_types

Columns = Mapping[str, pa.Array]

_COUNTS = {"spkts": "orig_pkts", "dpkts": "resp_pkts", "sbytes": "orig_ip_bytes", "dbytes": "resp_ip_bytes"}
_IN_EVERY_ROW = ("ts", "id.orig_h", "id.resp_h", "proto", "conn_state")
REQUIRED = (*_IN_EVERY_ROW, "id.orig_p", "id.resp_p", *_COUNTS.values())
_OPTIONAL = (
    "service duration orig_bytes resp_bytes history ip_proto vlan inner_vlan orig_l2_addr resp_l2_addr"
)
TEXT_FIELDS = frozenset(
    ("id.orig_h", "id.resp_h", "proto", "service", "conn_state", "history", "orig_l2_addr", "resp_l2_addr")
)
FIELDS = frozenset((*REQUIRED, *_OPTIONAL.split()))

_UNSET = pa.array(["-", "", "(empty)"])
_HISTORY_FLAGS = {
    "S": TcpFlag.SYN,
    "H": TcpFlag.SYN | TcpFlag.ACK,
    "A": TcpFlag.ACK,
    "D": TcpFlag.PSH | TcpFlag.ACK,
    "F": TcpFlag.FIN,
    "R": TcpFlag.RST,
}
_TCP_STATES = {
    "S0": FlowState.REQ,
    **dict.fromkeys(("S1", "OTH"), FlowState.CON),
    **dict.fromkeys(("SF", "S2", "S3", "SH", "SHR"), FlowState.FIN),
    **dict.fromkeys(("REJ", "RSTO", "RSTR", "RSTOS0", "RSTRH"), FlowState.RST),
}
_UNKNOWN_PROTO = 255
# As seconds this is the year 5138, so a larger time is in milliseconds, which Zeek's JSON can be set to.
_MILLISECONDS_FROM = 1e11


def to_flows(columns: Columns) -> np.ndarray:
    for name in _IN_EVERY_ROW:
        if name not in columns or columns[name].null_count:
            raise ValueError(f"no {name}")
    flows = blank_flows(len(columns["ts"]))
    flows["start"] = _times(columns["ts"])
    lasted = np.rint(_numbers(columns, "duration", LATEST_TIME // SECOND) * 1e6).astype(np.int64) * 1000
    flows["end"] = np.minimum(flows["start"] + lasted, LATEST_TIME)
    _read_ends(columns, flows)
    _read_volume(columns, flows)
    began_with_reply = pair_icmp_types(flows) | _read_history(columns, flows)
    _read_state(columns, flows)
    # Zeek turns some datagrams round by their ports, even towards a broadcast address.
    unprompted = (flows["proto"] == Proto.UDP) & (flows["spkts"] == 0) & (flows["dpkts"] > 0)
    orient(flows, began_with_reply | unprompted)
    _read_service(columns, flows)
    complete(flows)
    return flows


def _read_ends(columns: Columns, flows: np.ndarray) -> None:
    for ours, theirs, port in (("src", "orig", "sport"), ("dst", "resp", "dport")):
        flows[f"{ours}_hi"], flows[f"{ours}_lo"] = _each(columns, f"id.{theirs}_h", parse_address).T
        flows[port] = _whole_numbers(columns, f"id.{theirs}_p", 0xFFFF)
        flows[f"{ours}_mac"] = _each(columns, f"{theirs}_l2_addr", _mac)
    inner = _whole_numbers(columns, "inner_vlan", 4095)
    flows["vlan"] = np.where(inner > 0, inner, _whole_numbers(columns, "vlan", 4095))
    named, numbered = _each(columns, "proto", _proto), _whole_numbers(columns, "ip_proto", 0xFFFF)
    flows["proto"] = np.where((numbered > 0) & (numbered < _UNKNOWN_PROTO), numbered, named)
    flows["proto"][(flows["proto"] == Proto.ICMP) & ~is_ipv4(flows["src_hi"], flows["src_lo"])] = Proto.ICMP6


def _read_volume(columns: Columns, flows: np.ndarray) -> None:
    for ours, theirs in _COUNTS.items():
        flows[ours] = _whole_numbers(columns, theirs, LARGEST_COUNT)
    # Zeek takes TCP payload from sequence numbers, which can be far apart.
    flows["src_payload"] = np.minimum(_whole_numbers(columns, "orig_bytes", np.inf), flows["sbytes"])
    flows["dst_payload"] = np.minimum(_whole_numbers(columns, "resp_bytes", np.inf), flows["dbytes"])
    # It logs none for a flow of one datagram, whose headers have a known size.
    headers = np.where(is_ipv4(flows["src_hi"], flows["src_lo"]), 28, 48)
    lone = (flows["proto"] == Proto.UDP) & (flows["spkts"] == 1) & (flows["src_payload"] == 0)
    flows["src_payload"][lone] = np.maximum(flows["sbytes"] - headers, 0)[lone]
    if "orig_bytes" not in columns:
        flows["missing"] |= Missing.PAYLOAD.value


def _read_history(columns: Columns, flows: np.ndarray) -> np.ndarray:
    """Returns the connections whose originator, by Zeek, sent the SYN-ACK."""
    is_tcp = flows["proto"] == Proto.TCP
    ours, theirs, has_handshake, reversed_ = _each(columns, "history", _history).T * is_tcp
    flows["src_flags"], flows["dst_flags"] = ours, theirs
    flows["traits"][has_handshake > 0] |= Trait.ORIENTED.value
    return reversed_ > 0


def _history(history: str) -> tuple[int, int, bool, bool]:
    """Upper case is the originator, and lower case the responder."""
    ours = theirs = 0
    for letter, flags in _HISTORY_FLAGS.items():
        ours |= flags * (letter in history)
        theirs |= flags * (letter.lower() in history)
    return ours, theirs, bool((ours | theirs) & TcpFlag.SYN), "H" in history and "S" not in history


def _read_state(columns: Columns, flows: np.ndarray) -> None:
    tcp_state = _each(columns, "conn_state", lambda name: _TCP_STATES.get(name.upper(), FlowState.CON))
    flags = flows["src_flags"], flows["dst_flags"]
    both_acknowledged = flags[0] & flags[1] & TcpFlag.ACK.value > 0
    syn_ack = TcpFlag.SYN | TcpFlag.ACK
    half_open = ((flags[0] == syn_ack) | (flags[1] == syn_ack)) & ~both_acknowledged
    tcp_state[half_open & (tcp_state == FlowState.CON)] = FlowState.ACC
    flows["state"] = tcp_state


def _read_service(columns: Columns, flows: np.ndarray) -> None:
    flows["service"] = _each(columns, "service", _service)
    flows["service"][(flows["service"] == Service.DNS) & (flows["dport"] == MDNS_PORT)] = Service.MDNS
    flows["traits"][flows["service"] != Service.NONE] |= Trait.SERVICE_SEEN.value


def _service(names: str) -> int:
    return next((SERVICE_NAMES.index(name) for name in names.lower().split(",") if name in SERVICE_NAMES), 0)


def _proto(name: str) -> int:
    return PROTO_NAMES.index(name.lower()) if name.lower() in PROTO_NAMES[:_UNKNOWN_PROTO] else _UNKNOWN_PROTO


def _mac(text: str) -> int:
    return int.from_bytes(bytes.fromhex(text.replace(":", "").replace("-", ""))[:8], "big")


def _each(columns: Columns, name: str, convert: Callable[[str], Any]) -> np.ndarray:
    """Converts each distinct text once."""
    column = columns.get(name, pa.nulls(len(columns["ts"])))
    encoded = column.cast(pa.string()).fill_null("-").dictionary_encode()
    return np.array(list(map(convert, encoded.dictionary.to_pylist())), np.uint64)[encoded.indices.to_numpy()]


def _numbers(columns: Columns, name: str, largest: float) -> np.ndarray:
    """0 where unset."""
    column = columns.get(name, pa.nulls(len(columns["ts"])))
    if pa.types.is_string(column.type):
        # A comma can only be a spreadsheet's decimal mark: Zeek groups no digits.
        column = pc.if_else(pc.is_in(column, _UNSET), None, pc.replace_substring(column, ",", "."))
    try:
        values = column.cast(pa.float64(), safe=False).fill_null(0).to_numpy()
    except pa.ArrowInvalid as error:
        raise ValueError(f"{name} is not a number: {columns[name][0]}") from error
    if not (np.isfinite(values) & (values >= 0) & (values <= largest)).all():
        raise ValueError(f"{name} is out of range")
    return values


def _whole_numbers(columns: Columns, name: str, largest: float) -> np.ndarray:
    values, column = _numbers(columns, name, largest), columns.get(name)
    # "5,000" is five thousand in one country and five in the next.
    is_text = column is not None and pa.types.is_string(column.type)
    if (values != np.floor(values)).any() or (
        is_text and any(pc.any(pc.ends_with(column, ending)).as_py() for ending in (",000", ".000"))
    ):
        raise ValueError(f"{name} is not a plain whole number: {columns[name][0]}")
    return values


def _times(column: pa.Array) -> np.ndarray:
    if pa.types.is_string(column.type) and ":" in column[0].as_py():
        # Zeek writes UTC, so a time without a zone is that.
        column = pc.replace_substring_regex(column, r"(:\d\d:\d\d(\.\d+)?)$", r"\1Z").cast(
            pa.timestamp("ns", "UTC")
        )
    if pa.types.is_timestamp(column.type):
        microseconds = column.cast(pa.timestamp("us", "UTC"), safe=False).cast(pa.int64()).to_numpy()
    else:
        stamps = _numbers({"ts": column}, "ts", LATEST_TIME / 1e6)
        microseconds = np.rint(stamps * np.where(stamps >= _MILLISECONDS_FROM, 1e3, 1e6))
        if pa.types.is_string(column.type) and pc.any(pc.is_in(column, _UNSET)).as_py():
            raise ValueError("no ts")
    if microseconds.min() < 0 or microseconds.max() > LATEST_TIME // 1000:
        raise ValueError("ts is out of range")
    return microseconds.astype(np.int64) * 1000
