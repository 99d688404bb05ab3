"""Whole exchanges, written as they happen: `Connection(...).open().ask(b"GET").answer(b"OK").close()`."""

from typing import Self

from redshank.synthetic.packets import Host, Packet, arp_frame, icmp, ip_frame, tcp, udp_frame
from redshank_core.vocabulary import Proto

SEGMENT_BYTES = 1460
_CLIENT, _SERVER = 0, 1


class Connection:
    """One TCP connection. Each packet comes `gap` seconds after the one before."""

    def __init__(
        self,
        time: float,
        client: Host,
        sport: int,
        server: Host,
        dport: int,
        gap: float = 0.01,
        seq: int = 1000,
    ) -> None:
        self.time = time
        self.gap = gap
        self.packets: list[Packet] = []
        self._ends = ((client, sport), (server, dport))
        self._seq = [seq, seq * 7 + 5000]

    def client(self, flags: str, payload: bytes = b"") -> Self:
        return self._send(_CLIENT, flags, payload)

    def server(self, flags: str, payload: bytes = b"") -> Self:
        return self._send(_SERVER, flags, payload)

    def open(self) -> Self:
        return self.client("S").server("SA").client("A")

    def refused(self) -> Self:
        return self.client("S").server("RA")

    def ask(self, payload: bytes) -> Self:
        return self._transfer(_CLIENT, payload)

    def answer(self, payload: bytes) -> Self:
        return self._transfer(_SERVER, payload)

    def close(self) -> Self:
        return self.client("FA").server("FA").client("A")

    def wait(self, seconds: float) -> Self:
        self.time += seconds
        return self

    def retransmit(self, after: float) -> Self:
        """Send the last packet again."""
        last = self.packets[-1]
        self.packets.append(Packet(last.time + after, last.frame))
        self.time = last.time + after + self.gap
        return self

    def _transfer(self, side: int, payload: bytes) -> Self:
        for at in range(0, len(payload), SEGMENT_BYTES):
            self._send(side, "PA", payload[at : at + SEGMENT_BYTES])
        return self._send(1 - side, "A", b"")

    def _send(self, side: int, flags: str, payload: bytes) -> Self:
        (src, sport), (dst, dport) = self._ends[side], self._ends[1 - side]
        ack = self._seq[1 - side] if "A" in flags else 0
        segment = tcp(sport, dport, flags, self._seq[side], ack, payload)
        self.packets.append(Packet(self.time, ip_frame(src, dst, Proto.TCP, segment, len(self.packets) + 1)))
        self._seq[side] += len(payload) + ("S" in flags) + ("F" in flags)
        self.time += self.gap
        return self


def datagrams(
    time: float,
    client: Host,
    sport: int,
    server: Host,
    dport: int,
    request: bytes,
    reply: bytes | None = None,
) -> list[Packet]:
    """A UDP request and, 10 ms later, its reply."""
    packets = [Packet(time, udp_frame(client, sport, server, dport, request))]
    if reply is not None:
        packets.append(Packet(time + 0.01, udp_frame(server, dport, client, sport, reply)))
    return packets


def ping(
    time: float, client: Host, server: Host, *, answered: bool = True, sequence: int = 1
) -> list[Packet]:
    proto, request, reply = (Proto.ICMP, 8, 0) if len(client.address) == 4 else (Proto.ICMP6, 128, 129)
    packets = [Packet(time, ip_frame(client, server, proto, icmp(request, 0, sequence, bytes(56))))]
    if answered:
        packets.append(
            Packet(time + 0.002, ip_frame(server, client, proto, icmp(reply, 0, sequence, bytes(56))))
        )
    return packets


def arp_lookup(time: float, asker: Host, target: Host, *, answered: bool = True) -> list[Packet]:
    packets = [Packet(time, arp_frame(asker, target))]
    if answered:
        packets.append(Packet(time + 0.002, arp_frame(target, asker, reply=True)))
    return packets
