"""The parts of an incident's evidence that come from its flows."""

from typing import Any

import numpy as np

from detector.incidents.case import Case
from redshank_core.addresses import RADIO_SHORT, format_address, format_mac
from redshank_core.community_id import community_ids
from redshank_core.flows import Family
from redshank_core.incident import SampleFlow, packet_time
from redshank_core.vocabulary import PROTO_NAMES

_RADIO_LAYERS = {Family.WPAN: "wpan", Family.ZIGBEE: "zbee_nwk", Family.BLE: "btle"}
_FILTER_NAMES = {"tcp": "tcp", "udp": "udp", "icmp": "icmp", "ipv6-icmp": "icmpv6", "sctp": "sctp"}


def sample_flows(flows: np.ndarray) -> list[dict[str, Any]]:
    """As JSON values, which a case can save."""
    return [
        SampleFlow(
            start=packet_time(flow["start"]),
            src_ip=format_address(flow["src_hi"], flow["src_lo"]),
            src_port=int(flow["sport"]),
            dest_ip=format_address(flow["dst_hi"], flow["dst_lo"]),
            dest_port=int(flow["dport"]),
            proto=PROTO_NAMES[flow["proto"]],
            packets=int(flow["spkts"]) + int(flow["dpkts"]),
            bytes=int(flow["sbytes"]) + int(flow["dbytes"]),
            community_id=community_id,
        ).model_dump(mode="json")
        for flow, community_id in zip(flows, community_ids(flows), strict=True)
    ]


def wireshark_filter(case: Case, *, by_mac: bool) -> str:
    """A display filter for the incident's packets, both ways."""
    terms = []
    family = Family(case.family)
    sides = [side for side in (case.senders.address, case.receivers.address) if side]
    if by_mac:
        mac = format_mac(case.senders.main["mac"])
        discovery = f"eth.src == {mac} && icmpv6.type in {{135, 136}}"
        terms.append(discovery if case.proto == "ipv6-icmp" else f"arp.src.hw_mac == {mac}")
    elif family != Family.IP:
        terms += [_radio_term(family, *side) for side in sides] or [_RADIO_LAYERS[family]]
    else:
        for address in (format_address(*side) for side in sides):
            by_arp = f"arp.src.proto_ipv4 == {address}"
            by_ip = f"{'ipv6' if ':' in address else 'ip'}.addr == {address}"
            terms.append(by_arp if case.proto == "arp" else by_ip)
        if name := _FILTER_NAMES.get(case.proto or ""):
            terms.append(f"{name}.port == {case.port}" if case.port else name)
    first, last = case.first_ns // 10**9, case.last_ns // 10**9 + 1
    return " && ".join([*terms, f"frame.time_epoch >= {first}", f"frame.time_epoch <= {last}"])


def _radio_term(family: Family, hi: int, lo: int) -> str:
    if family == Family.BLE:
        # Only the frames that set up a connection carry addresses.
        roles = ("advertising", "scanning", "initiator")
        return "(" + " || ".join(f"btle.{role}_address == {lo.to_bytes(6).hex(':')}" for role in roles) + ")"
    if hi == RADIO_SHORT:
        return f"{'zbee_nwk.addr' if family == Family.ZIGBEE else 'wpan.addr16'} == 0x{lo & 0xFFFF:04x}"
    return f"wpan.addr64 == {lo.to_bytes(8).hex(':')}"
