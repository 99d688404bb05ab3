"""Sockets of this process that belong to a lab host's network."""

import ctypes
import socket
import struct
from pathlib import Path

from simulation.lab.host import Host

ECHO_REPLY, ECHO_REQUEST = 0, 8
_IP_HEADER, _ECHO_HEADER = 20, struct.Struct("!BxHHH")
_LIBC = ctypes.CDLL(None, use_errno=True)


def socket_of(host: Host, kind: int, port: int = 0) -> socket.socket:
    """A socket stays in the namespace in which it was made. A raw one is for ICMP."""
    with (
        Path("/proc/thread-self/ns/net").open("rb") as own,
        Path(f"/proc/{host.pid}/ns/net").open("rb") as other,
    ):
        _enter(other.fileno())
        try:
            made = socket.socket(type=kind, proto=socket.IPPROTO_ICMP if kind == socket.SOCK_RAW else 0)
        finally:
            _enter(own.fileno())
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, bool(port))
    made.bind((host.ip, port))
    return made


def _enter(namespace: int) -> None:
    if _LIBC.setns(namespace, 0):
        raise OSError(ctypes.get_errno(), "setns")


class Echoes:
    """One end of an exchange of ICMP echoes, used like a connected datagram socket."""

    def __init__(self, raw: socket.socket, sends: int, identifier: int) -> None:
        self._raw, self._sends, self._identifier, self._sequence = raw, sends, identifier, 0
        self.settimeout = raw.settimeout

    def sendall(self, data: bytes) -> None:
        self._sequence += self._sends == ECHO_REQUEST
        unsummed = _ECHO_HEADER.pack(self._sends, 0, self._identifier, self._sequence) + data
        checksum = -int.from_bytes(unsummed + bytes(len(data) % 2)) % 0xFFFF
        self._raw.send(_ECHO_HEADER.pack(self._sends, checksum, self._identifier, self._sequence) + data)

    def recv(self, size: int) -> bytes:
        while True:
            packet = self._raw.recv(_IP_HEADER + _ECHO_HEADER.size + size)[_IP_HEADER:]
            _, _, identifier, sequence = _ECHO_HEADER.unpack_from(packet)
            if identifier == self._identifier:
                self._sequence = sequence
                return packet[_ECHO_HEADER.size :]
