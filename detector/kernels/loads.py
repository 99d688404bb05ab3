"""What a flow adds to a flood, where one failed attempt is 1."""

from detector.kernels.midstream import FULL_BYTES, has_timestamps, is_one_sided, is_transfer
from detector.kernels.ports import HOUSEKEEPING, REFLECTOR
from detector.kernels.probes import PROBE_BYTES
from detector.kernels.view import SYN, Shape, is_aimed_at_service
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

# The flood windows' time constant.
SECONDS = 10.0
# Packets a second: above a 4K camera's stream, and above a voice call's.
_FASTEST_VIDEO, _FASTEST_VOICE = 3000, 120
# Packets for each acknowledgement, beyond any offloading or delay.
UNACKNOWLEDGED = 200
# Packets a second of a controller's shortest cycle, and the ports of EtherNet/IP's and PROFINET's I/O.
_FASTEST_CYCLE, _IO_PORTS = 2500, (2222, 34962, 34963)
# Seven MPEG transport packets, bare or in RTP; and TFTP's acknowledgement.
_TRANSPORT_STREAM_BYTES, _TFTP_ACK_BYTES = (1316, 1328), 4


@compiled
def load_of(view: Row, flow: Row, suspect: bool) -> float:
    """`suspect` is false for the later records of a flow whose first was no flood."""
    # A flood tool repeats one packet; sound, video and files vary in size. Their bytes divide evenly only
    # by chance, which a stream that is judged once a minute would meet sooner or later.
    uniform = suspect and (view.packets == 0 or view.bytes % view.packets == 0)
    if uniform and view.proto == Proto.UDP.value and view.packets > 4:
        uniform = not _is_cyclic(view) and not _is_sent_in_blocks(view)
    if view.shape != Shape.TALK.value:
        return _packet_weight(view, uniform)
    if view.proto != Proto.TCP.value:
        return _request_weight(view, uniform)
    requests = 0.2 * max(flow.http_requests - 1, 0) * SECONDS / max(view.until - view.at, SECONDS)
    return _connection_weight(view, suspect) + requests


@compiled
def _is_cyclic(view: Row) -> bool:
    """A controller and its I/O send each other packets of one size every few milliseconds, port to port."""
    local = view.sender_home and view.receiver_home and view.proto == Proto.UDP.value
    if not local or view.port != view.sender_port or view.port < 1024:
        return False
    mutual = view.shape == Shape.TALK.value or view.port in _IO_PORTS
    return mutual and view.packets < _FASTEST_CYCLE * (view.until - view.at)


@compiled
def _is_sent_in_blocks(view: Row) -> bool:
    """Television over IP and TFTP have one packet size too."""
    if view.payload // view.packets in _TRANSPORT_STREAM_BYTES:
        return True
    lockstep = abs(view.packets - view.back_packets) <= 2 and min(view.port, view.sender_port) >= 1024
    return lockstep and min(view.payload, view.back_payload) // max(view.packets - 2, 1) == _TFTP_ACK_BYTES


@compiled
def _request_weight(view: Row, uniform: bool) -> float:
    # Our device may be the reflector, with the victim's address as the sender.
    public = view.receiver_home and not view.sender_home and (view.port < 1024 or view.role & REFLECTOR != 0)
    if uniform and public and view.port != 443 and view.back_payload > 3 * view.payload:
        return 0.2 * (view.fresh + _extra_packets(view))
    return 0.2 * view.fresh + 0.05 * _extra_packets(view) * (uniform or view.port == 53)


@compiled
def _connection_weight(view: Row, suspect: bool) -> float:
    # A real stack stops when nothing is acknowledged. With no answer at all, we may see one direction only.
    unheeded = view.packets > UNACKNOWLEDGED * max(view.back_packets, 1)
    unheeded &= view.answered or (suspect and not view.fresh)
    if unheeded and view.packets < view.payload < FULL_BYTES * view.packets:
        return 0.05 * _extra_packets(view)
    # A thousand small messages a second are no client's work.
    small = 10 * view.packets < view.payload and view.payload + view.back_payload < PROBE_BYTES * view.packets
    if small and view.receiver_home and view.packets > 100 * max(view.until - view.at, 1.0):
        return 0.02 * _extra_packets(view)
    # Connections that are held open and idle use up a server's slots.
    if not view.closed and view.payload + view.back_payload < 2000:
        return 1.5 if view.fresh and view.flags & SYN else 0.5
    return 0.5 * view.fresh


@compiled
def _extra_packets(view: Row) -> float:
    """Within SECONDS. The first few are an attempt and its retries."""
    return max(view.packets - 4, 0) * SECONDS / max(view.until - view.at, SECONDS)


@compiled
def _packet_weight(view: Row, uniform: bool) -> float:
    inbound = view.receiver_home and not view.sender_home
    extra = _extra_packets(view)
    if view.shape == Shape.ERROR.value and not inbound:
        # Our devices refuse what they are sent, but no stack sends ICMP errors by the thousand.
        if view.proto != Proto.TCP.value:
            return 0.02 * extra
        return (0.5 + 0.05 * extra) * is_aimed_at_service(view)
    if view.shape == Shape.SYN.value:
        return (2.0 if inbound else 1.0) + extra
    if view.proto == Proto.ICMP.value or view.proto == Proto.ICMP6.value:
        return 1.0 + 0.5 * extra
    if view.proto == Proto.TCP.value:
        keep_alive = is_one_sided(view) and has_timestamps(view)
        return (0.1 if keep_alive else 1.0) + (0.05 * extra if uniform and not is_transfer(view) else 0.0)
    rate = view.packets / max(view.until - view.at, 0.001)
    # QUIC and TURN carry streams from their own ports. No other service's answers are one.
    unasked = inbound and view.sender_port not in (443, 3478)
    amplified = unasked and view.shape == Shape.REPLY.value
    if view.packets > 50 and not amplified:
        fastest = _FASTEST_VIDEO
        if view.bytes < PROBE_BYTES * view.packets and not _is_cyclic(view):
            fastest //= 6
        elif unasked and view.bytes < FULL_BYTES * view.packets:
            fastest //= 3
        if not uniform and rate < fastest:
            return 1.0 * view.fresh
        if rate < _FASTEST_VOICE and not inbound:
            return 1.0 * view.fresh
    lookup = view.sender_home and (view.role & HOUSEKEEPING or view.shape == Shape.REPLY.value)
    return (0.25 if lookup else 1.0) + (0.2 if inbound else 0.1) * extra
