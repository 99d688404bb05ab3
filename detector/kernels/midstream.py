"""Tells one side of a connection whose start we missed from segments that belong to no connection."""

from detector.kernels.ports import ROLES
from detector.kernels.view import ACK, RST, SYN, is_aimed_at_service
from redshank_core.jit import Row, compiled

# A stream or a transfer that is in a hurry fills its packets beyond this.
FULL_BYTES = 1000
# IPv4 and TCP headers with the timestamp option, and with three selective acknowledgements as well.
_STAMPED_BYTES, _LONGEST_BYTES = 52, 80


@compiled
def is_one_sided(view: Row) -> bool:
    """Plain acknowledgements or data, which nobody refused."""
    return view.flags & (SYN | RST | ACK) == ACK and not view.answered


@compiled
def has_timestamps(view: Row) -> bool:
    """A handshake agrees on them. Tools that make up segments leave them out."""
    headers = (view.bytes - view.payload) // max(view.packets, 1) - 20 * (not view.ipv4)
    return _STAMPED_BYTES <= headers <= _LONGEST_BYTES


@compiled
def is_transfer(view: Row) -> bool:
    """A transfer is full segments one way and empty ones the other. A flood is aimed at the server."""
    if not is_one_sided(view):
        return False
    aimed = is_aimed_at_service(view)
    served = not aimed and (view.sender_port < 1024 or ROLES[view.sender_port] != 0)
    full = view.payload >= FULL_BYTES * view.packets
    if served and (full or view.under_way):
        return True
    # A capture is as likely to begin during an attack on our device as during its download.
    outbound = view.under_way and aimed and view.sender_home and not view.receiver_home
    return (full or view.payload == 0) and (outbound or has_timestamps(view))
