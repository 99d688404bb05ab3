"""The loop over a frame's layers, and over a batch of frames."""

import numpy as np

from redshank_core.home import is_home
from redshank_core.jit import Row, compiled, kernel
from sensors.decode import link, network
from sensors.decode.layers import FIRST_HEADER, Layer, Step
from sensors.decode.switch_tags import switch_tag
from sensors.decode.transport import transport
from sensors.decode.tunnels import tunnel
from sensors.packet_layout import Mark

MAX_TUNNELS = 4
MAX_LAYERS = 32
_PPPOE_HEADER_BYTES = 6
_GROUP_BIT = np.uint64(1 << 40)


@kernel
def decode_frames(
    data: np.ndarray,
    frames: np.ndarray,
    open_tunnels: bool,
    home: np.ndarray,
    open_headers: np.ndarray,
    blank: np.ndarray,
    packets: np.ndarray,
    outcomes: np.ndarray,
) -> tuple[int, int]:
    """Fills `packets` from the front, and `outcomes` with each frame's final `Layer`.

    Returns how many packets there are, and how many of those are tunnels whose content could not be read.
    """
    count = unread_tunnels = 0
    for index in range(len(frames)):
        to_open, is_unread = MAX_LAYERS if open_tunnels else 0, False
        while True:
            packets[count] = blank[0]
            outcome, opened = _decode(data, frames[index], to_open, home, open_headers, packets[count])
            if opened == 0 or outcome == Layer.DONE or outcome == Layer.TOO_DEEP:
                break
            # Nothing usable inside, so the tunnel itself is the flow.
            to_open, is_unread = opened - 1, outcome != Layer.NOT_IP
        outcomes[index] = outcome.value
        count += outcome == Layer.DONE
        unread_tunnels += is_unread and outcome == Layer.DONE
    return count, unread_tunnels


@compiled
def _decode(
    data: np.ndarray, frame: Row, to_open: int, home: np.ndarray, open_headers: np.ndarray, packet: Row
) -> Step:
    """The outcome, and the number of tunnels that were opened."""
    end, wire_end = frame["offset"] + frame["captured"], frame["offset"] + frame["wire"]
    packet["time"] = frame["time"]
    layer, at = link.first_layer(data, frame["offset"], end, wire_end, frame["link_type"], packet)
    opened, leaves_home = 0, False
    for _ in range(MAX_LAYERS):
        if layer.value < FIRST_HEADER:
            return layer, opened
        if layer != Layer.TRANSPORT:
            layer, at = _read_header(data, at, end, wire_end, layer, packet)
            continue
        if leaves_home and _ends_at_home(packet, home) == 0:
            # No mirror of ours, but someone sending made-up packets, as Mirai's GRE flood does.
            return Layer.NOT_IP, opened
        end = min(end, at + packet["payload"])
        layer, inner = tunnel(data, at, end, packet) if opened < to_open else (Layer.DONE, at)
        if layer == Layer.DONE:
            if packet["dst_mac"] & _GROUP_BIT:
                packet["marks"] |= Mark.TO_GROUP
            transport(data, at, end, packet, open_headers)
        elif opened == MAX_TUNNELS:
            break
        else:
            opened, at, leaves_home = opened + 1, inner, _ends_at_home(packet, home) == 1
            _enter_tunnel(packet)
    return Layer.TOO_DEEP, opened


@compiled
def _ends_at_home(packet: Row, home: np.ndarray) -> int:
    src = is_home(home, packet["src_hi"], packet["src_lo"])
    return src + is_home(home, packet["dst_hi"], packet["dst_lo"])


@compiled
def _enter_tunnel(packet: Row) -> None:
    fragmented = packet["marks"] & (Mark.FIRST_FRAGMENT | Mark.IN_FRAGMENTED_TUNNEL)
    packet["marks"] = Mark.IN_FRAGMENTED_TUNNEL.value if fragmented else 0
    # These described the way between the tunnel's ends, not the devices inside it.
    packet["src_mac"] = packet["dst_mac"] = packet["vlan"] = 0


@compiled
def _read_header(data: np.ndarray, at: int, end: int, wire_end: int, layer: Layer, packet: Row) -> Step:
    if layer == Layer.ETHERNET:
        return link.ethernet(data, at, end, packet)
    if layer == Layer.IP:
        return network.ip(data, at, end, wire_end, packet)
    if layer == Layer.ARP:
        return network.arp(data, at, end, packet)
    if layer == Layer.VLAN:
        return link.vlan(data, at, end, packet)
    if layer == Layer.SWITCH_TAG:
        return switch_tag(data, at, end, packet)
    if layer == Layer.LLC:
        return link.llc(data, at, end)
    if layer == Layer.MPLS:
        return link.mpls(data, at, end)
    if layer == Layer.PPPOE:
        return Layer.PPP, at + _PPPOE_HEADER_BYTES
    if layer == Layer.PPP:
        return link.ppp(data, at, end)
    return link.wifi(data, at, end, packet)
