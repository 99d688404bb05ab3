"""How far a flow is a probe: an attempt that led nowhere."""

import numpy as np

from detector.kernels.midstream import has_timestamps, is_one_sided
from detector.kernels.ports import (
    ADMIN,
    CLOUD,
    DHCP_SERVER_PORTS,
    HOUSEKEEPING,
    REFLECTOR,
    ROLES,
    SECURE,
    WEB,
)
from detector.kernels.tables import key_of
from detector.kernels.view import ACK, FIN, SYN, Shape
from redshank_core.flows import Trait
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

DOUBTFUL = 0.3
# However many of these there are, only their pace can make them a scan.
_FAINT = 0.1
# No probe needs more bytes than this.
PROBE_BYTES = 200
_SCANNER = np.int64(201)
_MDNS, _NTP, _NTP_BYTES = 5353, 123, 48


@compiled
def probe_weight(view: Row, flow: Row) -> float:
    """1 for a plain failed attempt, less where ordinary traffic fails in the same way, 0 for no probe."""
    if not view.fresh or view.packets > 12:
        return 0.0
    weight = _weigh(view)
    return min(weight, DOUBTFUL) if flow.traits & Trait.EVICTED.value and is_cut_short(view, flow) else weight


@compiled
def is_cut_short(view: Row, flow: Row) -> bool:
    """The sensor let the flow go before an answer was due."""
    early = flow.traits & (Trait.EVICTED.value | Trait.UNFINISHED.value) != 0
    return early and not view.answered and view.now - view.until < 1


@compiled
def is_reached(view: Row) -> bool:
    """A neighbour answered, as it would a monitor or a health check."""
    asked = view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value
    local = view.sender_home and view.receiver_home
    return local and (view.shape == Shape.TALK.value or (asked and view.answered))


@compiled
def is_first_contact(view: Row) -> bool:
    """News, unless it has always been the sender's job to call its neighbours."""
    return view.mature and not view.known_target and not view.poller


@compiled
def scan_key(view: Row) -> int:
    return key_of(view.sender, _SCANNER)


@compiled
def has_data_for_high_port(view: Row) -> bool:
    return view.proto == Proto.UDP.value and view.port >= 1024 and view.payload > 3 * view.packets


@compiled
def may_punch_hole(view: Row) -> bool:
    """To get through a viewer's NAT, a camera sends a short greeting to hundreds of its high ports."""
    outbound = view.shape == Shape.DATAGRAM.value and view.sender_home and not view.receiver_home
    return outbound and view.port >= 1024 and view.packets <= 8 and 0 < view.payload < 128 * view.packets


@compiled
def asks_the_time(view: Row) -> bool:
    """A pool gives its client another server each time, so these add up without end."""
    return not view.receiver_home and view.port == _NTP and view.payload == _NTP_BYTES * view.packets


@compiled
def _is_answer(view: Row) -> bool:
    """To a question that was broadcast, and so is another flow."""
    if not view.sender_home or not view.receiver_home or view.payload == 0:
        return False
    described = view.role & REFLECTOR != 0 and view.payload > PROBE_BYTES * view.packets
    return described or view.sender_port in DHCP_SERVER_PORTS or view.port == view.sender_port == _MDNS


@compiled
def _weigh_stray(view: Row, outbound: bool) -> float:
    # The last packets of a connection that timed out look much the same.
    served = view.sender_port < 1024 or ROLES[view.sender_port] & (CLOUD | ADMIN)
    closing = outbound and view.flags & (FIN | ACK) == FIN | ACK
    if view.payload or (served and view.port >= 1024) or closing:
        return 0.0
    to_cloud = outbound and view.role & CLOUD != 0
    if not is_one_sided(view):
        return DOUBTFUL if to_cloud else 1.0
    # So does a keep-alive.
    if has_timestamps(view):
        return 0.0
    return _FAINT if to_cloud else DOUBTFUL if view.under_way else 1.0


@compiled
def _weigh(view: Row) -> float:
    outbound = view.sender_home and not view.receiver_home
    if view.shape == Shape.SYN.value:
        # With the uplink down, a phone fails to reach dozens of HTTPS servers, and a device its cloud's pool.
        pool = view.role & SECURE or (view.known_service and view.role & CLOUD and not view.role & WEB)
        return DOUBTFUL if outbound and (pool or view.cut_off) else 1.0
    if view.shape == Shape.TALK.value and view.proto == Proto.TCP.value:
        # FTP fetches each file from a new high port, and says nothing on it.
        fetched = view.back_payload and view.port >= 1024 and not view.role
        empty = view.flags & SYN and view.closed and not view.payload and not fetched
        return 0.5 if empty and not (outbound and view.role & CLOUD) else 0.0
    if is_reached(view):
        return DOUBTFUL * is_first_contact(view)
    if view.shape == Shape.STRAY.value:
        return _weigh_stray(view, outbound)
    if view.shape == Shape.DATAGRAM.value:
        traceroute = 33434 <= view.port < 33534
        # Only a stranger's probe of a known service, such as SIP, is this long.
        long = view.payload > 2 * PROBE_BYTES * view.packets and (view.sender_home or not view.role)
        if traceroute or long or _is_answer(view):
            return 0.0
        if asks_the_time(view) or (outbound and view.role & (HOUSEKEEPING | WEB)):
            return DOUBTFUL
        return 0.5 if outbound and view.payload else 1.0
    if view.shape == Shape.ECHO.value or view.shape == Shape.ARP.value:
        return 0.0 if view.answered else 0.5 if outbound else 1.0
    return 0.0
