"""Which side of a conversation is its source. A guess gives way to evidence until its first record leaves."""

from redshank_core.flows import Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto
from sensors.meter.facts import turn_facts
from sensors.meter.layout import DST, SRC, Table
from sensors.packet_layout import Mark
from sensors.port_layout import sender_serves, sender_serves_session

DECISIVE_MARKS = Mark.TO_GROUP | Mark.OPENS | Mark.REPLIES | Mark.FROM_CLIENT | Mark.FROM_SERVER


@compiled
def sender_answers(packet: Row) -> bool:
    marks = packet["marks"]
    if marks & (Mark.TO_GROUP | Mark.OPENS):
        return False
    if marks & (Mark.REPLIES | Mark.FROM_SERVER):
        return True
    if marks & Mark.FROM_CLIENT:
        return False
    return packet["proto"] == Proto.TCP and sender_serves(packet["sport"], packet["dport"])


@compiled
def reconsider(table: Table, slot: int, which: int, packet: Row) -> int:
    """For a later packet of a conversation whose direction is a guess. Returns the side that sent it."""
    flow, track = table.flows[slot], table.tracks[slot]
    if flow["traits"] & Trait.CONTINUES:
        track["guessed"] = False
        return which
    if flow["proto"] == Proto.UDP and which == DST:
        side = SRC if sender_serves_session(flow["sport"], flow["dport"]) else DST
    elif packet["marks"] & DECISIVE_MARKS:
        side = DST if sender_answers(packet) else SRC
    else:
        return which
    track["guessed"] = False
    if side != which:
        _turn_round(table, slot)
    return side


@compiled
def _turn_round(table: Table, slot: int) -> None:
    table.spare_side[0] = table.sides[slot, SRC]
    table.sides[slot, SRC] = table.sides[slot, DST]
    table.sides[slot, DST] = table.spare_side[0]
    if table.tracks[slot]["has_facts"]:
        turn_facts(table.facts[slot])
    flow = table.flows[slot]
    flow["vlan"] = table.sides[slot, SRC]["vlan"] or flow["vlan"]
    flow["src_hi"], flow["dst_hi"] = flow["dst_hi"], flow["src_hi"]
    flow["src_lo"], flow["dst_lo"] = flow["dst_lo"], flow["src_lo"]
    flow["sport"], flow["dport"] = flow["dport"], flow["sport"]
    flow["src_mac"], flow["dst_mac"] = flow["dst_mac"], flow["src_mac"]
    flow["spkts"], flow["dpkts"] = flow["dpkts"], flow["spkts"]
    flow["sbytes"], flow["dbytes"] = flow["dbytes"], flow["sbytes"]
    flow["src_payload"], flow["dst_payload"] = flow["dst_payload"], flow["src_payload"]
    flow["src_flags"], flow["dst_flags"] = flow["dst_flags"], flow["src_flags"]
    flow["sttl"], flow["dttl"] = flow["dttl"], flow["sttl"]
    flow["swin"], flow["dwin"] = flow["dwin"], flow["swin"]
    flow["stcpb"], flow["dtcpb"] = flow["dtcpb"], flow["stcpb"]
    flow["sloss"], flow["dloss"] = flow["dloss"], flow["sloss"]
