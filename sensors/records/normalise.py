"""Makes another tool's flows follow the same conventions as the meter's."""

import numpy as np

from redshank_core.addresses import GROUP_ADDRESSES
from redshank_core.flows import FLOW, METERED, MISSING_FACTS, Missing, TcpFlag, Trait
from redshank_core.icmp import ICMP6_REPLIES, ICMP_REPLIES
from redshank_core.jit import kernel
from redshank_core.vocabulary import FlowState, Proto, Service
from sensors.port_layout import MDNS_PORT, sender_serves, service_by_port

# Of packets or bytes: the largest that a feature holds exactly.
LARGEST_COUNT = 2**53
SIDES = (
    ("src_hi", "dst_hi"),
    ("src_lo", "dst_lo"),
    ("sport", "dport"),
    ("src_mac", "dst_mac"),
    ("spkts", "dpkts"),
    ("sbytes", "dbytes"),
    ("src_payload", "dst_payload"),
    ("src_flags", "dst_flags"),
)
_FIN, _SYN, _RST, _ACK = (flag.value for flag in (TcpFlag.FIN, TcpFlag.SYN, TcpFlag.RST, TcpFlag.ACK))


def blank_flows(count: int) -> np.ndarray:
    """Marked as lacking what it takes the packets themselves to know."""
    flows = np.zeros(count, METERED)
    flows["sampling"] = 1
    flows["missing"] = Missing.TTL | Missing.LOSS | Missing.GAPS | Missing.WINDOW | Missing.SEQUENCE
    flows["missing"] |= Missing.HANDSHAKE | Missing.APPLICATION | MISSING_FACTS
    return flows


def no_rows() -> np.ndarray:
    return np.zeros(0, METERED)


def widened(rows: np.ndarray) -> np.ndarray:
    """As flow records. Until they are released, rows do without the room for facts, which is most of one."""
    flows = np.zeros(len(rows), FLOW)
    _front(flows)[:] = _front(rows)
    return flows


def narrowed(flows: np.ndarray) -> np.ndarray:
    return _front(flows).copy().view(METERED)


def _front(flows: np.ndarray) -> np.ndarray:
    layout = {"names": ["front"], "formats": [f"V{METERED.itemsize}"], "itemsize": flows.itemsize}
    return flows.view(np.dtype(layout))["front"]  # type: ignore[call-overload]


def pair_icmp_types(flows: np.ndarray) -> np.ndarray:
    """From ports that hold an ICMP type and code. Returns which flows began with a reply."""
    began_with_reply = np.zeros(len(flows), bool)
    for proto, replies in ((Proto.ICMP, ICMP_REPLIES), (Proto.ICMP6, ICMP6_REPLIES)):
        rows = np.flatnonzero(flows["proto"] == proto)
        kinds = flows["sport"][rows]
        flows["icmp_type"][rows], flows["icmp_code"][rows] = kinds, flows["dport"][rows]
        flows["traits"][rows] |= Trait.ORIENTED.value
        for kind, counterpart in (*replies.items(), *zip(replies.values(), replies, strict=True)):
            flows["dport"][rows[kinds == kind]] = counterpart
            flows["icmp_code"][rows[kinds == kind]] = 0
        began_with_reply[rows] = np.isin(kinds, list(replies.values()))
    return began_with_reply


def orient(flows: np.ndarray, source_answers: np.ndarray) -> None:
    """Turn round the flows whose source is the answering side. A group address is never the source."""
    to_group = GROUP_ADDRESSES.contains(flows["dst_hi"], flows["dst_lo"])
    from_group = GROUP_ADDRESSES.contains(flows["src_hi"], flows["src_lo"])
    rows = np.flatnonzero((source_answers | from_group) & ~to_group)
    for ours, theirs in SIDES:
        flows[ours][rows], flows[theirs][rows] = flows[theirs][rows], flows[ours][rows]


def tcp_states(flows: np.ndarray) -> np.ndarray:
    """From the flags of all of each side's packets together."""
    ours, theirs = flows["src_flags"], flows["dst_flags"]
    both = ours | theirs
    return np.select(
        [both & _RST > 0, both & _FIN > 0, (ours & _ACK > 0) | (both & _SYN == 0), theirs & _SYN > 0],
        [FlowState.RST, FlowState.FIN, FlowState.CON, FlowState.ACC],
        FlowState.REQ,
    )


def name_seen_services(flows: np.ndarray, services: np.ndarray) -> None:
    """Those that the flows' writer knew by their content."""
    flows["service"] = services
    flows["service"][(services == Service.DNS) & (flows["dport"] == MDNS_PORT)] = Service.MDNS
    flows["traits"][services != Service.NONE] |= Trait.SERVICE_SEEN.value


def complete(flows: np.ndarray) -> None:
    """Fill in what follows from the rest, once the direction is settled."""
    flows["missing"][(flows["src_mac"] == 0) & (flows["dst_mac"] == 0)] |= Missing.MACS.value
    is_tcp, answered = flows["proto"] == Proto.TCP, (flows["spkts"] > 0) & (flows["dpkts"] > 0)
    flows["missing"][is_tcp & (flows["src_flags"] | flows["dst_flags"] == 0)] |= Missing.TCP_FLAGS.value
    flows["state"][~is_tcp] = np.where(answered, FlowState.CON, FlowState.INT)[~is_tcp]
    _name_services_by_port(flows)


@kernel
def _name_services_by_port(flows: np.ndarray) -> None:
    for index in range(len(flows)):
        flow = flows[index]
        if not flow["traits"] & Trait.SERVICE_SEEN:
            flow["service"] = service_by_port(flow["proto"], flow["sport"], flow["dport"])


def serving_sources(flows: np.ndarray) -> np.ndarray:
    """Whose source is the server, by the ports alone."""
    serves = np.empty(len(flows), bool)
    _find_serving_sources(flows, serves)
    return serves


@kernel
def _find_serving_sources(flows: np.ndarray, serves: np.ndarray) -> None:
    for index in range(len(flows)):
        serves[index] = sender_serves(flows[index]["sport"], flows[index]["dport"])
