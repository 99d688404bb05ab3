"""Just enough of each application protocol to be recognised."""

import struct

from redshank.synthetic.packets import Host

NTP_REQUEST = b"\x23" + bytes(47)
NTP_REPLY = b"\x24\x02" + bytes(46)


def dns_query(name: str) -> bytes:
    return struct.pack("!6H", 1, 0x0100, 1, 0, 0, 0) + _question(name)


def dns_reply(name: str, host: Host) -> bytes:
    answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, len(host.address)) + host.address
    return struct.pack("!6H", 1, 0x8180, 1, 1, 0, 0) + _question(name) + answer


def _question(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0\0\1\0\1"


def tls_record(size: int) -> bytes:
    """Application data of `size` bytes in all."""
    return b"\x17\x03\x03" + struct.pack("!H", (size - 5) & 0xFFFF) + b"\xa5" * (size - 5)


def mqtt_connect(client: str) -> bytes:
    body = b"\0\4MQTT\4\2\0\x3c" + struct.pack("!H", len(client)) + client.encode()
    return bytes([0x10, len(body)]) + body


def http_request(path: str = "/") -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: device.example\r\n\r\n".encode()


def http_response(body_bytes: int, status: str = "200 OK") -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Length: {body_bytes}\r\n\r\n".encode() + b"x" * body_bytes
