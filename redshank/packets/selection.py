"""Which packets are an incident's: those between its parties, on its ports, in its time, both ways."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np

from redshank_core.addresses import RADIO_LONG, RADIO_SHORT, parse_address
from redshank_core.incident import Incident, Kind, packet_time
from redshank_core.vocabulary import PROTO_NAMES
from sensors.packet_layout import Mark

_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)


class Packets:
    """The columns of packet rows that selections read."""

    def __init__(self, rows: np.ndarray, times: np.ndarray) -> None:
        self.time = times
        self.src, self.dst = (_keys(rows[f"{side}_hi"], rows[f"{side}_lo"]) for side in ("src", "dst"))
        self.sport, self.dport, self.proto = (rows[name].copy() for name in ("sport", "dport", "proto"))
        self.portless = rows["marks"] & Mark.LATER_FRAGMENT.value != 0
        self.resolves = rows["marks"] & Mark.RESOLVES_ADDRESS.value != 0
        self.src_mac, self.claimed_mac = rows["src_mac"], rows["subject_mac"]


class Selection:
    """A side or a list of ports that is too long for the incident to list is taken to be any."""

    def __init__(self, incident: Incident) -> None:
        evidence, mac = incident.evidence, incident.device and incident.device.mac
        self.first_ns, self.last_ns = _ns(incident.first_seen), _ns(incident.last_seen) + 999
        self._sources = _addresses(() if incident.more_sources else incident.sources)
        self._targets = _addresses(() if incident.more_targets else incident.targets)
        self._protos = [number for number, name in enumerate(PROTO_NAMES) if name == evidence.proto]
        self._ports = () if evidence.more_ports else evidence.ports
        # It claims others' addresses, so only its MAC tells its packets.
        self._spoofer = int(mac.replace(":", ""), 16) if mac and incident.kind == Kind.ARP_SPOOF else None
        # A detection may name other parties than its flows have, such as the victim of a broadcast.
        self._samples = [
            (
                *_addresses([each.src_ip, each.dest_ip]),
                each.src_port,
                each.dest_port,
                PROTO_NAMES.index(each.proto),
            )
            for each in evidence.sample_flows
        ]

    def fits(self, packets: Packets) -> np.ndarray:
        ways = (
            (packets.src, packets.dst, packets.sport, packets.dport),
            (packets.dst, packets.src, packets.dport, packets.sport),
        )
        if self._spoofer:
            fits = packets.resolves & (
                (packets.src_mac == self._spoofer) | (packets.claimed_mac == self._spoofer)
            )
            # The true owner's word stands beside the false one.
            fits |= packets.resolves & _among(packets.src, self._targets)
        else:
            fits = np.zeros(len(packets.time), bool)
            has_ports = ~packets.portless & np.isin(packets.proto, (6, 17, 132))
            for src, dst, _, port in ways:
                on_port = _among(port, self._ports) | ~has_ports
                fits |= _among(src, self._sources) & _among(dst, self._targets) & on_port
            fits &= _among(packets.proto, self._protos)
        for sender, receiver, sender_port, receiver_port, proto in self._samples:
            for src, dst, sport, dport in ways:
                if (between := (src == sender) & (dst == receiver)).any():
                    on_ports = (sport == sender_port) & (dport == receiver_port)
                    fits |= between & on_ports & (packets.proto == proto)
        return fits & (packets.time >= self.first_ns) & (packets.time <= self.last_ns)


def _among(values: np.ndarray, listed: np.ndarray | list[int] | tuple[int, ...]) -> np.ndarray:
    return np.isin(values, listed) if len(listed) else np.ones(len(values), bool)


def _ns(time: datetime) -> int:
    return (time - packet_time(0)) // timedelta(microseconds=1) * 1000


def _addresses(texts: Iterable[str]) -> np.ndarray:
    halves = np.array([_halves(each) for each in texts], np.uint64).reshape(-1, 2)
    return _keys(halves[:, 0], halves[:, 1])


def _halves(text: str) -> tuple[int, int]:
    """The reverse of `format_address`, which also shows the addresses of radios."""
    if text.startswith("0x"):
        return RADIO_SHORT, int(text.replace("/0x", ""), 16)
    if "::" not in text and {len(each) for each in text.split(":")} == {2}:
        return RADIO_LONG, int(text.replace(":", ""), 16)
    return parse_address(text)


def _keys(hi: np.ndarray, lo: np.ndarray) -> np.ndarray:
    return hi * _MIXER + lo
