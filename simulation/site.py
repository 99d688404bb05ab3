"""Weeks of a quiet industrial site, as flows. Each exchange is metered once, then stamped many times.

Sensors report to a cloud whose addresses rotate, a SCADA host polls PLCs, a supervisor discovers and polls
BACnet controllers, and cameras back up weekly. Along the way some leases change, the gateway fails over,
and the sensors get new firmware that talks to a new service.
"""

from collections.abc import Iterator

import numpy as np

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams
from redshank.synthetic.packets import BROADCAST, Host, Packet
from redshank.synthetic.payloads import NTP_REPLY, NTP_REQUEST, dns_query, dns_reply, tls_record
from redshank_core.addresses import parse_address
from redshank_core.flows import END_OF_INPUT, SECOND, FlowBatch, concat, no_flows
from simulation.attacks import upload
from simulation.metering import metered

HOME = "10.20.0.0/16"
START = 1_767_225_600
HOUR, DAY = 3600, 86400
_GATEWAY, _SCADA, _SUPERVISOR, _NAS = (parse_address(f"10.20.0.{n}")[1] for n in (1, 10, 11, 12))
_FIRST_DEVICE, _SPARE_LEASES = parse_address("10.20.1.1")[1], 0x4000
_CLOUD, _CDN, _STORAGE, _TELEMETRY, _EVERYONE = (
    parse_address(ip)[1] for ip in ("52.16.0.9", "151.101.2.7", "34.90.8.1", "20.50.1.4", "255.255.255.255")
)
_OUTAGE_SECONDS = 300


class Site:
    """The failover comes two fifths of the way through, and the roll-out at two thirds."""

    def __init__(self, devices: int = 1000, days: int = 30, seed: int = 0) -> None:
        self._days, self._rng = days, np.random.default_rng(seed)
        self._all = _FIRST_DEVICE + np.arange(devices)
        cuts = [round(devices * share) for share in (0.6, 0.8, 0.95)]
        self._sensors, self._plcs, self._controllers, self._cameras = np.split(self._all, cuts)
        self._failover = (days * 2 // 5) * DAY + 9 * HOUR
        self._updated = (days * 2 // 3) * DAY + self._rng.uniform(0, 12 * HOUR, len(self._sensors))
        self._templates = _templates()

    def batches(self) -> Iterator[FlowBatch]:
        """One a day."""
        late = no_flows()
        for day in range(self._days):
            flows = concat([late, *self._routine(day), *self._events(day)])
            flows = flows.take(np.argsort(flows["released"], kind="stable"))
            watermark = START + (day + 1) * DAY - 1
            ready = int(np.searchsorted(flows["released"], watermark, side="right"))
            late = flows[ready:]
            yield FlowBatch(flows[:ready], watermark)
        yield FlowBatch(late, END_OF_INPUT)

    def _routine(self, day: int) -> Iterator[np.ndarray]:
        yield self._stamp("arp", *self._every(day, 4 * HOUR, self._all), _GATEWAY)
        yield self._stamp("ntp", *self._every(day, 2 * HOUR, self._all), _GATEWAY)
        times, sensors = self._every(day, HOUR / 2, self._sensors)
        yield self._stamp("dns", times, sensors, _GATEWAY)
        yield self._stamp("mqtt", times + 0.1, sensors, _rotating(times, sensors))
        times, cameras = self._every(day, 900, self._cameras)
        yield self._stamp("https", times, cameras, _rotating(times, cameras))
        times, plcs = self._every(day, 900, self._plcs, spread=5)
        yield self._stamp("modbus", times, _SCADA, plcs)
        times, controllers = self._every(day, 1800, self._controllers, spread=5)
        yield self._stamp("bacnet", times, _SUPERVISOR, controllers)
        times, controllers = self._every(day, 6 * HOUR, self._controllers, spread=0.5)
        yield self._stamp("who-is", day * DAY + np.arange(4.0) * 6 * HOUR, _SUPERVISOR, _EVERYONE)
        yield self._stamp("i-am", times, controllers, _SUPERVISOR)
        if day % 7 == 5:
            times, cameras = self._every(day, DAY, self._cameras, spread=2 * HOUR)
            yield self._stamp("backup", times, cameras, _STORAGE)
            yield self._stamp("sftp", times, cameras, _NAS)

    def _events(self, day: int) -> Iterator[np.ndarray]:
        if day == self._failover // DAY:
            for retry in range(0, _OUTAGE_SECONDS, 15):
                times = self._failover + retry + self._rng.uniform(0, 3, len(self._sensors))
                yield self._stamp("retry", times, self._sensors, _rotating(times, self._sensors))
            back = self._failover + _OUTAGE_SECONDS
            yield self._stamp("announce", back + np.array([0.0, 6.0]), _GATEWAY, _GATEWAY)
            times = back + self._rng.uniform(0, 3, len(self._all))
            yield self._stamp("arp", times, _GATEWAY, self._all)
            yield self._stamp("dns", times + 1, self._all, _GATEWAY)
            times = times[: len(self._sensors)] + 2
            yield self._stamp("mqtt", times, self._sensors, _rotating(times, self._sensors))
        today = self._updated // DAY == day
        yield self._stamp("firmware", self._updated[today], self._sensors[today], _CDN)
        times, sensors = self._every(day, HOUR, self._sensors)
        updated = times > self._updated[sensors - _FIRST_DEVICE]
        yield self._stamp("telemetry", times[updated], sensors[updated], _TELEMETRY)

    def _every(
        self, day: int, period: float, hosts: np.ndarray, spread: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A day's times and hosts. Each host keeps its own phase, within `spread` seconds if given."""
        phases = (hosts * 0.6180339 % 1) * (spread or period - 2)
        times = day * DAY + np.arange(0, DAY, period)[:, np.newaxis] + phases
        return (times + self._rng.uniform(0, 1, times.shape)).ravel(), np.tile(hosts, len(times))

    def _stamp(
        self, name: str, times: np.ndarray, src: np.ndarray | int, dst: np.ndarray | int
    ) -> np.ndarray:
        template = self._templates[name]
        flows = np.tile(template.view(f"V{template.itemsize}"), len(times)).view(template.dtype)
        shift = np.repeat(((START + times) * SECOND).astype(np.int64), len(template))
        flows["start"] += shift
        flows["end"] += shift
        flows["released"] = flows["end"] // SECOND + 2
        if flows["sport"].any() and template["sport"][0] != template["dport"][0]:
            flows["sport"] = np.repeat(self._rng.integers(32_768, 61_000, len(times)), len(template))
        for side, hosts in (("src", src), ("dst", dst)):
            each = np.repeat(np.broadcast_to(hosts, times.shape), len(template))
            self._address(flows, side, each)
        return flows

    def _address(self, flows: np.ndarray, side: str, hosts: np.ndarray) -> None:
        seconds = flows["start"] // SECOND - START
        routed = (hosts >> 16 != _GATEWAY >> 16) | (hosts == _GATEWAY)
        gateway_mac = 0x0200_5E00_0001 + (seconds >= self._failover)
        macs = np.where(routed, gateway_mac, 0x0200_0000_0000 | hosts & 0xFFFF_FFFF)
        # One sensor in ten gets a new lease half-way.
        moved = np.isin(hosts, self._sensors[::10]) & (seconds >= self._days * DAY // 2)
        flows[f"{side}_lo"] = hosts + moved * _SPARE_LEASES
        flows[f"{side}_mac"] = np.where(hosts == _EVERYONE, 0xFFFF_FFFF_FFFF, macs)
        flows[f"{side}_claimed_mac"] = np.where(flows[f"{side}_claimed_mac"] != 0, macs, 0)


def _rotating(times: np.ndarray, hosts: np.ndarray) -> np.ndarray:
    """The cloud has four addresses at a time, and moves to another network every 14 hours."""
    return _CLOUD + (times // (14 * HOUR)).astype(np.int64) * 0x1_0300 + hosts % 4


def _templates() -> dict[str, np.ndarray]:
    one, other = Host("10.0.0.2"), Host("10.0.0.3")

    def session(port: int, asked: int, answered: int) -> list[Packet]:
        connection = Connection(0, one, 40_000, other, port, 0.004).open().ask(tls_record(asked))
        return connection.answer(tls_record(answered)).close().packets

    modbus = (
        Connection(0, one, 40_000, other, 502, 0.002).open().ask(bytes.fromhex("000100000006010300000008"))
    )
    exchanges = {
        "arp": arp_lookup(0, one, other),
        "announce": [packet for n in range(5) for packet in arp_lookup(n / 10, one, one, answered=False)],
        "ntp": datagrams(0, one, 40_000, other, 123, NTP_REQUEST, NTP_REPLY),
        "dns": datagrams(
            0, one, 40_000, other, 53, dns_query("iot.example"), dns_reply("iot.example", other)
        ),
        "mqtt": session(8883, 900, 3400),
        "https": session(443, 1500, 4200),
        "telemetry": session(5671, 1100, 3000),
        "firmware": session(443, 600, 900_000),
        "retry": Connection(0, one, 40_000, other, 8883).client("S").retransmit(1).retransmit(2).packets,
        "modbus": modbus.answer(bytes.fromhex("000100000013010310") + bytes(16)).close().packets,
        "bacnet": datagrams(0, one, 47_808, other, 47_808, b"\x81\x0a" + bytes(15), b"\x81\x0a" + bytes(21)),
        "who-is": datagrams(0, one, 47_808, BROADCAST, 47_808, b"\x81\x0b" + bytes(10)),
        "i-am": datagrams(0, one, 47_808, other, 47_808, b"\x81\x0a" + bytes(22)),
        "backup": upload(0, one, other, megabytes=30, seconds=150),
        "sftp": upload(0, one, other, 22, megabytes=1, seconds=5),
    }
    return {name: metered(packets).flows for name, packets in exchanges.items()}
