"""What the scenes are written with: random hosts, sizes and paces, and TCP with realistic timing."""

import math
import struct
from collections.abc import Iterator
from random import Random
from typing import Self

from redshank.synthetic.packets import Host, Packet, arp_frame, icmp, ip_frame, udp_frame
from redshank_core.vocabulary import Proto

FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
CLIENT, SERVER = 0, 1
_SEGMENT_BYTES = 1448


class Scene(Random):
    """All of a scene's frames carry its VLAN, which is how its flows are told from the others'."""

    def __init__(self, seed: str, vlan: int, start: float) -> None:
        super().__init__(seed)
        self.vlan = vlan
        self.start = start
        self.packets: list[Packet] = []
        self._ipv6 = self.random() < 0.06
        # Seconds until each side reacts, as seen from the tap.
        self.delays = (self.spread(1e-4, 0.02), self.spread(2e-4, 0.3))
        # Bytes of TCP options on a SYN and on the other segments.
        self.options = self.choice(((20, 12), (20, 12), (12, 0), (4, 0), (4, 0), (8, 0)))
        self.reset_window = self.choice((0, 0, 5840))
        # How many times slower than written the scene is played.
        self.slowness = 1.0
        # The side of its connections that the tap does not see, if any.
        self.unseen_side: int | None = None

    def spread(self, low: float, high: float) -> float:
        """Every order of magnitude between the two is equally likely."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def size(self, low: int, high: int) -> int:
        return round(self.spread(low, high))

    def host(self) -> Host:
        if self._ipv6:
            return Host(
                f"fd00:{self.vlan:x}::{self.getrandbits(16):x}:{self.getrandbits(16):x}", vlan=self.vlan
            )
        return self.ipv4_host()

    def ipv4_host(self) -> Host:
        return Host(f"10.{self.vlan}.{self.randrange(256)}.{self.randrange(1, 255)}", vlan=self.vlan)

    def hosts(self, low: int, high: int) -> list[Host]:
        return [self.host() for _ in range(self.size(low, high))]

    def port(self) -> int:
        return self.randrange(1025, 65536)

    def moments(self, per_second: float, count: int) -> Iterator[float]:
        """Evenly paced, in bursts, or at random."""
        if self.slowness > 1:
            # For long enough to fill the last 100 connections, which some features count.
            per_second, count = per_second / self.slowness, min(4 * count, max(count, 150))
        time, style, burst = self.start, self.random(), self.size(1, max(round(per_second), 1))
        for number in range(count):
            yield time
            if style < 0.4:
                time += self.uniform(0.95, 1.05) / per_second
            elif style < 0.6:
                time += burst / per_second if number % burst == burst - 1 else 1e-4
            else:
                time += self.expovariate(per_second)

    def udp(self, time: float, src: Host, sport: int, dst: Host, dport: int, payload: bytes) -> None:
        self.ip(time, udp_frame(src, sport, dst, dport, payload, len(self.packets)))

    def icmp(self, time: float, src: Host, dst: Host, kind: str, size: int) -> None:
        proto, kinds = (Proto.ICMP6, (128, 129, 1)) if len(src.address) == 16 else (Proto.ICMP, (8, 0, 3))
        number = kinds[("echo", "reply", "unreachable").index(kind)]
        body = icmp(number, 3 * (kind == "unreachable"), len(self.packets), bytes(size))
        self.ip(time, ip_frame(src, dst, proto, body, len(self.packets)))

    def arp(self, time: float, sender: Host, target: Host, padded: bool, reply: bool = False) -> None:
        self.ip(time, arp_frame(sender, target, reply=reply) + bytes(18 * padded))

    def ip(self, time: float, frame: bytes) -> None:
        self.packets.append(Packet(time, frame))

    def later(self, time: float, side: int = SERVER) -> float:
        return time + self.delays[side] * self.lognormvariate(0, 0.4)

    def tcp(self, time: float, client: Host, server: Host, dport: int, sport: int | None = None) -> "Talk":
        return Talk(self, time, ((client, sport or self.port()), (server, dport)))


class Talk:
    """One TCP connection. A side answers after its own delay, and sends a run of segments without one."""

    def __init__(self, scene: Scene, time: float, ends: tuple[tuple[Host, int], tuple[Host, int]]) -> None:
        self.scene, self.time, self._ends = scene, time, ends
        self._seq = [scene.getrandbits(31), scene.getrandbits(31)]
        self._last_side = CLIENT

    def send(self, side: int, flags: int, payload: bytes = b"", again: bool = False) -> Self:
        scene = self.scene
        self.time = (
            self.time + scene.spread(2e-5, 1e-3) if side == self._last_side else scene.later(self.time, side)
        )
        self._last_side = side
        length = len(payload) + bool(flags & (SYN | FIN))
        self._seq[side] -= length * again
        (src, sport), (dst, dport) = self._ends[side], self._ends[1 - side]
        options = b"" if flags & RST else b"\1" * scene.options[not flags & SYN]
        header = struct.pack(
            "!HHIIBBHI",
            *(sport, dport, self._seq[side] % 2**32, self._seq[1 - side] * bool(flags & ACK)),
            *((20 + len(options)) << 2, flags, scene.reset_window if flags & RST else 14600, 0),
        )
        if side != scene.unseen_side:
            scene.ip(self.time, ip_frame(src, dst, Proto.TCP, header + options + payload, len(scene.packets)))
        self._seq[side] += length
        return self

    def open(self) -> Self:
        return self.send(CLIENT, SYN).send(SERVER, SYN | ACK).send(CLIENT, ACK)

    def say(self, side: int, payload: bytes, acknowledged: bool = True) -> Self:
        for number, at in enumerate(range(0, len(payload), _SEGMENT_BYTES), start=1):
            part = payload[at : at + _SEGMENT_BYTES]
            self.send(side, PSH | ACK, part)
            if self.scene.random() < 0.02:
                self.wait(0.2).send(side, PSH | ACK, part, again=True)
            if number % 4 == 0:
                self.send(1 - side, ACK)
        return self.send(1 - side, ACK) if acknowledged else self

    def close(self, side: int = CLIENT) -> Self:
        return self.send(side, FIN | ACK).send(1 - side, FIN | ACK).send(side, ACK)

    def wait(self, seconds: float) -> Self:
        self.time += seconds
        return self
