"""Frames of one unfamiliar link type to packet rows."""

import ipaddress
import itertools
import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from redshank_core.flows import SECOND
from sensors.capture.parser import Frames
from sensors.dissect.radio import RadioFrame, radio_frame
from sensors.dissect.tshark import Tshark, TsharkError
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
        try:
            for index, packet in enumerate(
                self._tshark.dissect(contents, (frames.rows["time"] / SECOND).tolist())
            ):
                if any(name in packet for name in (*_RADIO_LAYERS, "ip", "ipv6")):
                    self._trial_left = None
                    yield index, self._row(packet, frames.rows[index], decode_ip)
                elif self._trial_left is not None:
                    self._trial_left -= 1
                    if self._trial_left == 0:
                        return
        except TsharkError:
            if not self._tshark.has_worked:
                self._trial_left = 0

    def _row(self, packet: Any, frame: np.void, decode_ip: DecodeIp) -> np.ndarray | None:
        radio = radio_frame(packet) if any(name in packet for name in _RADIO_LAYERS) else None
        rebuilt = _raw_ip(packet)
        row = decode_ip(*rebuilt) if rebuilt else None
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


def _raw_ip(packet: Any) -> tuple[bytes, int] | None:
    """The start of the IP packet, built again from fields because 6LoWPAN compresses it, and its length."""
    try:
        proto, transport = _transport(packet)
        if "ipv6" in packet:
            ip, length = packet.ipv6, 40 + int(packet.ipv6.plen)
            header = struct.pack("!IHBB", 6 << 28, length - 40, proto or int(ip.nxt), int(ip.hlim))
        else:
            ip, length = packet.ip, int(packet.ip.len)
            header = struct.pack("!BxHH2xBB2x", 0x45, length, int(ip.id, 0), int(ip.ttl), int(ip.proto))
        addresses = ipaddress.ip_address(str(ip.src)).packed + ipaddress.ip_address(str(ip.dst)).packed
    except (AttributeError, ValueError, struct.error):
        return None
    return header + addresses + transport, length


def _transport(packet: Any) -> tuple[int, bytes]:
    for layer in packet.layers:
        name = layer.layer_name
        if name in ("icmp", "icmpv6"):
            return 1 if name == "icmp" else 58, struct.pack(
                "!BBH4x", int(layer.type), int(layer.code), int(layer.checksum, 0)
            )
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
