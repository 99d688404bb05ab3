"""Sockets of this process that belong to a lab host's network."""

import ctypes
import socket
from pathlib import Path

from simulation.lab.host import Host, LabError

_CLONE_NEWNET = 0x40000000
_LIBC = ctypes.CDLL(None)


def open_socket(host: Host, kind: int, protocol: int = 0) -> socket.socket:
    """A socket stays in the namespace in which it was made, and the thread goes back to its own."""
    with (
        Path("/proc/thread-self/ns/net").open("rb") as own,
        Path(f"/proc/{host.pid}/ns/net").open("rb") as other,
    ):
        _enter(other.fileno(), host.name)
        try:
            return socket.socket(socket.AF_INET6 if ":" in host.ip else socket.AF_INET, kind, protocol)
        finally:
            _enter(own.fileno(), "the lab")


def _enter(namespace: int, whose: str) -> None:
    if _LIBC.setns(namespace, _CLONE_NEWNET):
        raise LabError(f"cannot enter the network of {whose}")
