"""Columns of flow events to flow records. A bad value raises ValueError."""

import numpy as np

from redshank_core.addresses import is_ipv4
from redshank_core.flows import Missing, TcpFlag, Trait
from redshank_core.vocabulary import SERVICE_NAMES, Proto, Service
from sensors.logs.columns import (
    UNKNOWN_PROTO,
    Columns,
    addresses,
    each,
    mac_number,
    proto_number,
    require,
    times,
    whole_numbers,
)
from sensors.logs.connections import PART, Part
from sensors.records.normalise import (
    LARGEST_COUNT,
    blank_flows,
    complete,
    name_seen_services,
    orient,
    pair_icmp_types,
    serving_sources,
    tcp_states,
)

_ETHERNET_BYTES, _TAG_BYTES = 14, 4
_SERVICES = {name: code for code, name in enumerate(SERVICE_NAMES)} | {
    "tls": Service.SSL,
    "http2": Service.HTTP,
    "http1": Service.HTTP,
}
# Suricata also gives the two bits of congestion notice.
_FLAG_BITS = sum(TcpFlag)


def to_flows(columns: Columns) -> np.ndarray:
    require(columns, "src_ip", "dest_ip", "proto", "flow.start", "flow.pkts_toserver", "flow.bytes_toserver")
    flows = blank_flows(len(columns["src_ip"]))
    flows["start"] = times(columns, "flow.start")
    flows["end"] = np.maximum(times(columns, "flow.end"), flows["start"])
    _read_ends(columns, flows)
    _read_volume(columns, flows)
    orient(flows, pair_icmp_types(flows) | _read_flags(columns, flows))
    flows["state"] = tcp_states(flows)
    name_seen_services(flows, each(columns, "app_proto", lambda name: _SERVICES.get(name.lower(), 0)))
    complete(flows)
    # A flow event and the two netflow events of one flow have the same start.
    flows[PART] = Part.TOTALS
    return flows


def _read_ends(columns: Columns, flows: np.ndarray) -> None:
    flows["proto"] = each(columns, "proto", lambda name: proto_number(name, UNKNOWN_PROTO))
    is_icmp = np.isin(flows["proto"], (Proto.ICMP, Proto.ICMP6))
    for ours, theirs, port, icmp in (("src", "src", "sport", "type"), ("dst", "dest", "dport", "code")):
        flows[f"{ours}_hi"], flows[f"{ours}_lo"] = addresses(columns, f"{theirs}_ip")
        flows[f"{ours}_mac"] = each(columns, f"ether.{theirs}_macs", mac_number)
        flows[port] = np.where(
            is_icmp,
            whole_numbers(columns, f"icmp_{icmp}", 0xFF),
            whole_numbers(columns, f"{theirs}_port", 0xFFFF),
        )
    flows["vlan"] = whole_numbers(columns, "vlan", 4095)


def _read_volume(columns: Columns, flows: np.ndarray) -> None:
    """Suricata counts whole frames, and does not name the link. Ours count from the IP header on."""
    link_header = _ETHERNET_BYTES + _TAG_BYTES * whole_numbers(columns, "tags", 8)
    ip_header = np.where(is_ipv4(flows["src_hi"], flows["src_lo"]), 20, 40)
    transport_header = np.select([flows["proto"] == Proto.TCP, flows["proto"] == Proto.UDP], [20, 8])
    for side, direction in (("s", "toserver"), ("d", "toclient")):
        packets = whole_numbers(columns, f"flow.pkts_{direction}", LARGEST_COUNT)
        frames = whole_numbers(columns, f"flow.bytes_{direction}", LARGEST_COUNT)
        fewest = np.minimum(packets * (ip_header + transport_header), frames)
        flows[f"{side}pkts"], flows[f"{side}bytes"] = (
            packets,
            np.maximum(frames - packets * link_header, fewest),
        )
    if not (flows["spkts"] + flows["dpkts"]).all():
        raise ValueError("no packets")
    flows["missing"] |= Missing.PAYLOAD.value


def _read_flags(columns: Columns, flows: np.ndarray) -> np.ndarray:
    """Returns the connections whose source is the server. Suricata gives no flags if it missed the SYN."""
    is_tcp = flows["proto"] == Proto.TCP
    for ours, theirs in (("src_flags", "tcp.tcp_flags_ts"), ("dst_flags", "tcp.tcp_flags_tc")):
        flows[ours] = each(columns, theirs, _flags) * is_tcp
    has_handshake = (flows["src_flags"] | flows["dst_flags"]) & TcpFlag.SYN.value > 0
    flows["traits"][has_handshake] |= Trait.ORIENTED.value
    return is_tcp & ~has_handshake & serving_sources(flows)


def _flags(text: str) -> int:
    return 0 if text == "-" else int(text, 16) & _FLAG_BITS
