"""Adds one packet to its flow."""

import numpy as np

from redshank_core.flows import Trait
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto, Service
from sensors.meter.facts import note_first_packet
from sensors.meter.layout import SRC, Table
from sensors.meter.records import is_open
from sensors.meter.tcp import add_segment
from sensors.packet_layout import Mark

# Later payload may look like anything by chance.
_PAYLOADS_INSPECTED = 8


@compiled
def add_packet(table: Table, slot: int, which: int, packet: Row, time: int) -> None:
    flow, side = table.flows[slot], table.sides[slot, which]
    if is_open(flow):
        table.tracks[slot]["last_gap"] = max(0, time - flow["end"])
        flow["start"], flow["end"] = min(flow["start"], time), max(flow["end"], time)
    else:
        flow["start"] = flow["end"] = time
        flow["clock_shift"] = table.clock[0]["record_shift"]
    _time_gap(side, flow["spkts"] if which == SRC else flow["dpkts"], time)
    _count(flow, which, packet)
    side["spoke"] = True
    if packet["vlan"] and not side["vlan"]:
        side["vlan"], side["next_hop"], side["ttl"] = packet["vlan"], packet["dst_mac"], packet["ttl"]
        flow["vlan"] = table.sides[slot, SRC]["vlan"] or packet["vlan"]
    if packet["subject_mac"]:
        _note_claim(flow, which, packet)
    is_segment = packet["proto"] == Proto.TCP and not packet["marks"] & Mark.LATER_FRAGMENT
    fresh = add_segment(table, slot, which, packet, time) if is_segment else True
    if fresh and packet["payload"]:
        _note_payload(table, slot, which, packet)
        note_first_packet(table, slot, which, packet["payload"], time)


@compiled
def _time_gap(side: Row, earlier_packets: int, time: int) -> None:
    if earlier_packets == 0:
        side["first"] = side["last"] = time
        side["gaps"], side["gap_squares"] = 0, 0.0
    else:
        gap = float(max(0, time - side["last"]))
        side["last"] = max(side["last"], time)
        side["gaps"] += 1
        side["gap_squares"] += gap * gap


@compiled
def _count(flow: Row, which: int, packet: Row) -> None:
    if which == SRC:
        if flow["spkts"] == 0:
            flow["sttl"], flow["src_mac"] = packet["ttl"], packet["src_mac"]
        flow["spkts"] += 1
        flow["sbytes"] += packet["length"]
        flow["src_payload"] += packet["payload"]
    else:
        if flow["dpkts"] == 0:
            flow["dttl"], flow["dst_mac"] = packet["ttl"], packet["src_mac"]
        flow["dpkts"] += 1
        flow["dbytes"] += packet["length"]
        flow["dst_payload"] += packet["payload"]


@compiled
def changes_claim(flow: Row, which: int, packet: Row) -> bool:
    """A record holds one claim to an address for each side, and speaks of one DHCP client."""
    if packet["marks"] & Mark.RESOLVES_ADDRESS:
        held = flow["src_claimed_mac"] if which == SRC else flow["dst_claimed_mac"]
    else:
        held = flow["dhcp_mac"]
    return held != 0 and packet["subject_mac"] != 0 and held != packet["subject_mac"]


@compiled
def _note_claim(flow: Row, which: int, packet: Row) -> None:
    if not packet["marks"] & Mark.RESOLVES_ADDRESS:
        flow["dhcp_mac"] = packet["subject_mac"]
        if packet["dhcp_address"]:
            flow["dhcp_address"] = packet["dhcp_address"]
        if packet["dhcp_name"][0]:
            for index in range(len(packet["dhcp_name"])):
                flow["dhcp_name"][index] = packet["dhcp_name"][index]
    elif which == SRC:
        flow["src_claimed_mac"] = packet["subject_mac"]
    else:
        flow["dst_claimed_mac"] = packet["subject_mac"]


@compiled
def _note_payload(table: Table, slot: int, which: int, packet: Row) -> None:
    flow, track, side = table.flows[slot], table.tracks[slot], table.sides[slot, which]
    if track["inspected"] < _PAYLOADS_INSPECTED and not flow["traits"] & Trait.SERVICE_SEEN:
        track["inspected"] += 1
        if packet["service"]:
            flow["service"] = packet["service"]
            flow["traits"] |= Trait.SERVICE_SEEN
    if flow["service"] == Service.FTP_DATA:
        return
    marks = packet["marks"]
    flow["http_requests"] += packet["http_requests"]
    flow["ftp_logins"] += marks & Mark.PASSWORD != 0
    flow["login_failures"] += marks & Mark.LOGIN_REFUSED != 0
    side["in_http_body"] |= marks & Mark.HTTP_RESPONSE != 0
    if side["in_http_body"]:
        flow["http_body_bytes"] += packet["payload"] - packet["http_header_bytes"]
    if packet["ftp_data_port"]:
        key = _listener(packet["src_lo"], packet["ftp_data_port"], packet["dst_lo"])
        table.ftp_expected[slot_of(key, len(table.ftp_expected))] = key


@compiled
def _listener(address: np.uint64, port: int, caller: np.uint64) -> np.uint64:
    return mix(mix(address, port), caller)


@compiled
def recognise_ftp_data(table: Table, flow: Row) -> None:
    """A new connection to a port that an FTP control connection announced."""
    key = _listener(flow["dst_lo"], flow["dport"], flow["src_lo"])
    index = slot_of(key, len(table.ftp_expected))
    if table.ftp_expected[index] == key:
        table.ftp_expected[index] = 0
        flow["service"] = Service.FTP_DATA
        flow["traits"] |= Trait.SERVICE_SEEN
