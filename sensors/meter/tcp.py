"""What a TCP segment adds to its flow: flags, the handshake's timing, and loss."""

from redshank_core.flows import SECOND, TcpFlag, Trait
from redshank_core.jit import Row, compiled
from sensors.meter.layout import DST, SRC, Table
from sensors.meter.records import is_closed
from sensors.packet_layout import Mark, sequence_ahead

# A segment further off than this is neither early nor repeated; counting starts again from it.
_LARGEST_WINDOW = 2**24
# So many bytes may have overtaken a SYN on their way into the capture.
_LARGEST_FIRST_FLIGHT = 2**17


@compiled
def reuses_ports(table: Table, slot: int, which: int, packet: Row, time: int) -> bool:
    """Whether this is the SYN of another connection between the same ports."""
    if not packet["marks"] & Mark.OPENS:
        return False
    flow, side = table.flows[slot], table.sides[slot, which]
    first_seq = flow["stcpb"] if which == SRC else flow["dtcpb"]
    if side["flags"] & TcpFlag.SYN:
        return packet["seq"] != first_seq
    # What is left may be this connection's own SYN, stored after packets that followed it.
    was_accepted = table.sides[slot, 1 - which]["flags"] & TcpFlag.SYN
    if is_closed(table, slot) and time > flow["end"] and not was_accepted:
        return True
    leads_to_data = 0 < sequence_ahead(first_seq, packet["seq"]) <= _LARGEST_FIRST_FLIGHT
    is_under_way = is_closed(table, slot) or table.tracks[slot]["established"]
    return is_under_way and side["spoke"] and not (side["has_seq"] and leads_to_data)


@compiled
def add_segment(table: Table, slot: int, which: int, packet: Row, time: int) -> bool:
    """Returns whether its payload is new."""
    flow, side, flags = table.flows[slot], table.sides[slot, which], packet["flags"]
    first_syn = flags & TcpFlag.SYN and not side["flags"] & TcpFlag.SYN
    sets_base = first_syn or not (side["has_seq"] or flags & TcpFlag.RST)
    if first_syn:
        side["syn_time"] = time
        if (which == DST) == (flags & TcpFlag.ACK != 0):
            flow["traits"] |= Trait.ORIENTED
    side["flags"] |= flags
    is_late_syn = first_syn and side["has_seq"] and sequence_ahead(packet["seq"], side["next_seq"]) < 0
    lost, fresh = (False, True) if is_late_syn else _follow_sequence(side, packet)
    if which == SRC:
        flow["src_flags"] |= flags
        flow["swin"] = max(flow["swin"], packet["window"])
        flow["stcpb"] = packet["seq"] if sets_base else flow["stcpb"]
        flow["sloss"] += lost
    else:
        flow["dst_flags"] |= flags
        flow["dwin"] = max(flow["dwin"], packet["window"])
        flow["dtcpb"] = packet["seq"] if sets_base else flow["dtcpb"]
        flow["dloss"] += lost
    if first_syn or not table.tracks[slot]["established"]:
        _follow_handshake(table, slot, which, packet, time)
    return fresh


@compiled
def _follow_handshake(table: Table, slot: int, which: int, packet: Row, time: int) -> None:
    flow, client, server = table.flows[slot], table.sides[slot, SRC], table.sides[slot, DST]
    if client["flags"] & server["flags"] & TcpFlag.SYN:
        flow["synack"] = max(0, server["syn_time"] - client["syn_time"]) / SECOND
    if packet["flags"] & (TcpFlag.SYN | TcpFlag.RST | TcpFlag.ACK) != TcpFlag.ACK:
        return
    if which == SRC and server["flags"] & TcpFlag.SYN:
        flow["ackdat"] = max(0, time - server["syn_time"]) / SECOND
    # Without a handshake it takes both sides, or data: a lone ACK may be a probe.
    follows_syn = (client["flags"] | server["flags"]) & TcpFlag.SYN
    if follows_syn or packet["payload"] or (client["spoke"] and server["spoke"]):
        table.tracks[slot]["established"] = True


@compiled
def _follow_sequence(side: Row, packet: Row) -> tuple[bool, bool]:
    """Whether the segment shows a loss, and whether its bytes are new. A hole counts once, as it opens."""
    flags, seq = packet["flags"], packet["seq"]
    if flags & TcpFlag.RST:
        return False, False
    size = packet["payload"] + (flags & TcpFlag.SYN != 0) + (flags & TcpFlag.FIN != 0)
    if not side["has_seq"]:
        side["has_seq"], side["next_seq"] = True, seq
    ahead = sequence_ahead(seq, side["next_seq"])
    keep_alive = ahead == -1 and packet["payload"] == 1 and not flags & TcpFlag.PSH
    if size == 0 or keep_alive:
        return False, False
    if abs(ahead) > _LARGEST_WINDOW:
        side["hole_start"] = side["hole_end"]
    elif ahead > 0:
        side["hole_start"], side["hole_end"] = side["next_seq"], seq
    elif ahead + size <= 0:
        fills_hole = (
            sequence_ahead(seq, side["hole_start"]) >= 0 and sequence_ahead(seq, side["hole_end"]) < 0
        )
        if fills_hole:
            side["hole_start"] = seq + size
        return not fills_hole, fills_hole
    side["next_seq"] = seq + size
    return ahead != 0, True
