"""Frames of one unfamiliar link type to packet rows."""

import ipaddress
import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sensors.capture.parser import Frames
from sensors.dissect.radio import RadioFrame, radio_frame
from sensors.dissect.tshark import Tshark, TsharkError, pcap_record
from sensors.packet_layout import PACKET, Mark
from sensors.tally import Tally

# From the start of a raw IP packet and its length to its packet row.
DecodeIp = Callable[[bytes, int], np.ndarray | None]

# A link type that has given nothing in this many frames, such as USB, is not worth the time.
_TRIAL_FRAMES = 1000
_RADIO_LAYERS = ("wpan", "btle")


class Dissector:
    def __init__(self, link_type: int, tally: Tally) -> None:
        self._tshark = Tshark(link_type)
        self._tally = tally
        self._serial = itertools.count()
        self._trial_left: int | None = _TRIAL_FRAMES

    def rows(self, frames: Frames, decode_ip: DecodeIp) -> Iterator[tuple[int, np.ndarray | None]]:
        """For each frame that is understood: its place, and its row unless it was counted as skipped."""
        if self._trial_left == 0:
            return
        spans = frames.rows[["offset", "captured"]].tolist()
        contents = [frames.data[offset : offset + captured].tobytes() for offset, captured in spans]
        records = list(map(pcap_record, frames.rows["time"].tolist(), contents, frames.rows["wire"].tolist()))
        try:
            for index, packet in enumerate(self._tshark.dissect(records)):
                if any(name in packet for name in (*_RADIO_LAYERS, "ip", "ipv6")):
                    self._trial_left = None
                    yield index, self._row(packet, frames.rows[index], contents[index], decode_ip)
                elif self._trial_left is not None:
                    self._trial_left -= 1
                    if self._trial_left == 0:
                        return
        except TsharkError:
            if not self._tshark.has_worked:
                self._trial_left = 0

    def _row(self, packet: Any, frame: np.void, content: bytes, decode_ip: DecodeIp) -> np.ndarray | None:
        radio = radio_frame(packet) if any(name in packet for name in _RADIO_LAYERS) else None
        raw = _carried_ip(packet, content, int(frame["wire"])) or _rebuilt_ip(packet)
        row = decode_ip(*raw) if raw else None
        if row is None and radio is None:
            self._tally.skip("corrupt or without a sender")
            return None
        if row is None:
            row = np.zeros(1, PACKET)
        if radio:
            _put_radio(row, radio, int(frame["wire"]))
            # A radio has no mirror port, and its empty frames do repeat within a millisecond.
            row["signature"] = next(self._serial)
        row["time"] = frame["time"]
        return row


def _put_radio(row: np.ndarray, radio: RadioFrame, length: int) -> None:
    row["family"], row["src_mac"], row["dst_mac"] = radio.family, radio.src.mac, radio.dst.mac
    # 6LoWPAN has IP addresses and ports of its own.
    if row["length"] == 0:
        row["src_hi"], row["src_lo"], row["dst_hi"], row["dst_lo"] = *radio.src[:2], *radio.dst[:2]
        row["proto"], row["sport"], row["dport"] = radio.proto, radio.port, radio.port
        row["length"] = row["payload"] = max(length, 1)
        row["marks"] = Mark.TO_GROUP if radio.dst.is_group else 0


def _carried_ip(packet: Any, content: bytes, wire: int) -> tuple[bytes, int] | None:
    """The IP packet and its length, where the frame holds it uncompressed."""
    ip = next((layer for layer in packet.layers if layer.layer_name in ("ip", "ipv6")), None)
    if ip is None or "6lowpan" in packet:
        return None
    try:
        start = content.index(_addresses(ip)) - (12 if ip.layer_name == "ip" else 8)
    except (AttributeError, ValueError):
        return None
    return (content[start:], wire - start) if start >= 0 else None


def _addresses(ip: Any) -> bytes:
    return ipaddress.ip_address(str(ip.src)).packed + ipaddress.ip_address(str(ip.dst)).packed


def _rebuilt_ip(packet: Any) -> tuple[bytes, int] | None:
    """The start of a packet that 6LoWPAN compressed, built again from its fields, and its length."""
    try:
        proto, transport = _transport(packet)
        ip = packet.ipv6
        header = struct.pack("!IHBB", 6 << 28, int(ip.plen), proto or int(ip.nxt), int(ip.hlim))
        return header + _addresses(ip) + transport, 40 + int(ip.plen)
    except (AttributeError, ValueError, struct.error):
        return None


def _transport(packet: Any) -> tuple[int, bytes]:
    for layer in packet.layers:
        name = layer.layer_name
        if name == "icmpv6":
            return 58, struct.pack("!BBH4x", int(layer.type), int(layer.code), int(layer.checksum, 0))
        if name in ("tcp", "udp"):
            ports = struct.pack("!HH", int(layer.srcport), int(layer.dstport))
            payload = bytes.fromhex(layer.get("payload", "").replace(":", ""))
            if name == "udp":
                return 17, ports + struct.pack("!HH", int(layer.length), int(layer.checksum, 0)) + payload
            options = int(layer.hdr_len) - 20
            numbers = (
                int(layer.seq_raw),
                int(layer.ack_raw),
                (20 + options) << 10 | int(layer.flags, 0) & 0x3F,
            )
            return 6, ports + struct.pack("!IIHH4x", *numbers, int(layer.window_size_value)) + bytes(
                options
            ) + payload
    return 0, b""
