"""The sockets over which dialogues are played."""

import socket
import struct

from simulation.lab.host import Host
from simulation.lab.sockets import open_socket

ECHO_REPLY, ECHO_REQUEST = 0, 8
_IP_HEADER, _ECHO_HEADER = 20, struct.Struct("!BxHHH")


def bound_socket(host: Host, kind: int, port: int = 0) -> socket.socket:
    """A raw one is for ICMP."""
    made = open_socket(host, kind, socket.IPPROTO_ICMP if kind == socket.SOCK_RAW else 0)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, bool(port))
    made.bind((host.ip, port))
    return made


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
