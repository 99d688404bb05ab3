"""Packets as bytes, one function per layer. Checksums are left at 0, as offloading leaves them."""

import functools
import ipaddress
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from redshank_core.vocabulary import Proto

ETHERTYPE_IPV4, ETHERTYPE_ARP, ETHERTYPE_VLAN, ETHERTYPE_IPV6 = 0x0800, 0x0806, 0x8100, 0x86DD
LINK_ETHERNET = 1
_FLAG_LETTERS = "FSRPAU"


class Packet(NamedTuple):
    time: float
    frame: bytes


@dataclass(frozen=True)
class Host:
    """`mac` is the one on its frames: the router's for a remote host. By default `ip` decides it."""

    ip: str
    mac: str = ""
    vlan: int = 0
    ttl: int = 64

    @functools.cached_property
    def address(self) -> bytes:
        return ipaddress.ip_address(self.ip).packed

    @functools.cached_property
    def hardware(self) -> bytes:
        if self.mac:
            return bytes.fromhex(self.mac.replace(":", ""))
        if self.ip == "255.255.255.255":
            return b"\xff" * 6
        if ipaddress.ip_address(self.ip).is_multicast:
            return (b"\x01\x00\x5e" if len(self.address) == 4 else b"\x33\x33\x00") + self.address[-3:]
        return b"\x02\x00" + zlib.crc32(self.address).to_bytes(4, "big")


BROADCAST = Host("255.255.255.255")
ALL_NODES = Host("ff02::1")


def ethernet(src: Host, dst: Host, ethertype: int, body: bytes) -> bytes:
    tag = struct.pack("!HH", ETHERTYPE_VLAN, src.vlan) if src.vlan else b""
    return dst.hardware + src.hardware + tag + struct.pack("!H", ethertype) + body


def ip(src: Host, dst: Host, proto: int, body: bytes, ident: int = 0, fragment: int = 0) -> bytes:
    """An IPv4 or IPv6 packet. `fragment` is IPv4's flags-and-offset field."""
    if len(src.address) == 16:
        header = struct.pack("!IHBB", 6 << 28, len(body), proto, src.ttl)
    else:
        header = struct.pack(
            "!BBHHHBBH", 0x45, 0, 20 + len(body), ident & 0xFFFF, fragment, src.ttl, proto, 0
        )
    return header + src.address + dst.address + body


def ip_frame(src: Host, dst: Host, proto: int, body: bytes, ident: int = 0, fragment: int = 0) -> bytes:
    ethertype = ETHERTYPE_IPV6 if len(src.address) == 16 else ETHERTYPE_IPV4
    return ethernet(src, dst, ethertype, ip(src, dst, proto, body, ident, fragment))


def tcp(sport: int, dport: int, flags: str, seq: int = 0, ack: int = 0, payload: bytes = b"") -> bytes:
    """`flags` are letters, as in "SA" for a SYN-ACK."""
    bits = sum(1 << _FLAG_LETTERS.index(letter) for letter in flags)
    return (
        struct.pack("!HHIIBBHHH", sport, dport, seq % 2**32, ack % 2**32, 0x50, bits, 29200, 0, 0) + payload
    )


def udp(sport: int, dport: int, payload: bytes = b"") -> bytes:
    return struct.pack("!HHHH", sport, dport, 8 + len(payload), 0) + payload


def icmp(kind: int, code: int = 0, sequence: int = 0, payload: bytes = b"") -> bytes:
    return struct.pack("!BBHHH", kind, code, 0, 1, sequence & 0xFFFF) + payload


def udp_frame(src: Host, sport: int, dst: Host, dport: int, payload: bytes = b"", ident: int = 0) -> bytes:
    return ip_frame(src, dst, Proto.UDP, udp(sport, dport, payload), ident)


def arp_frame(sender: Host, target: Host, *, reply: bool = False) -> bytes:
    header = struct.pack("!HHBBH", 1, ETHERTYPE_IPV4, 6, 4, 2 if reply else 1)
    body = sender.hardware + sender.address + (target.hardware if reply else bytes(6)) + target.address
    return ethernet(sender, target if reply else BROADCAST, ETHERTYPE_ARP, header + body)


def solicitation_frame(asker: Host, target: Host) -> bytes:
    """IPv6's ARP request. From the address `::` it checks that `target` is free, and claims nothing."""
    group = Host(str(ipaddress.ip_address("ff02::1:ff00:0") + int.from_bytes(target.address[-3:], "big")))
    claim = b"\1\1" + asker.hardware if any(asker.address) else b""
    body = struct.pack("!B7x", 135) + target.address + claim
    return ip_frame(replace(asker, ttl=255), group, Proto.ICMP6, body)


def advertisement_frame(sender: Host, receiver: Host = ALL_NODES, target: Host | None = None) -> bytes:
    """IPv6's ARP reply: `target`, by default the sender itself, is at its MAC."""
    target = target or sender
    flags = 0x20 if receiver == ALL_NODES else 0x60
    body = struct.pack("!B3xB3x", 136, flags) + target.address + b"\2\1" + target.hardware
    return ip_frame(replace(sender, ttl=255), receiver, Proto.ICMP6, body)


def dhcp(client: Host, *, name: bytes = b"", ack: bool = False) -> bytes:
    """A DHCP request that carries `name`, or the ACK that gives the client its address."""
    leased = client.address if ack else bytes(4)
    fixed = struct.pack("!BBBB12x4s8x16s192x", 2 if ack else 1, 1, 6, 0, leased, client.hardware)
    options = bytes((53, 1, 5 if ack else 3)) + (bytes((12, len(name))) + name if name else b"")
    return fixed + b"\x63\x82\x53\x63" + options + b"\xff"


def pcap_header(link_type: int = LINK_ETHERNET) -> bytes:
    return struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262_144, link_type)


def pcap_record(packet: Packet) -> bytes:
    seconds, microseconds = divmod(round(packet.time * 1e6), 1_000_000)
    return struct.pack("<IIII", seconds, microseconds, len(packet.frame), len(packet.frame)) + packet.frame


def pcap(packets: Iterable[Packet], link_type: int = LINK_ETHERNET) -> bytes:
    """A whole capture file, with the packets in the order given."""
    return pcap_header(link_type) + b"".join(map(pcap_record, packets))
