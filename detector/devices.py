"""What a segment knows of its devices, as people read it."""

from dataclasses import dataclass

import numpy as np

from detector.inventory import Inventory
from detector.kernels.habits import DYNAMIC_PORT, LOCAL
from detector.kernels.tables import address_key
from detector.segment import Segment
from redshank_core.addresses import RADIO_LONG, format_address, format_mac
from redshank_core.incident import Device
from redshank_core.vocabulary import PROTO_NAMES


@dataclass(frozen=True)
class Profile:
    """What a device normally does."""

    device: Device
    hours_watched: float
    # Such as "tcp/443": on outside hosts, and on neighbours.
    services: tuple[str, ...]
    local_services: tuple[str, ...]
    peers: int
    # The most that it has uploaded within some three hours.
    peak_upload_bytes: int
    active_hours_utc: tuple[int, ...]


class Directory:
    def __init__(self, segment: Segment, inventory: Inventory) -> None:
        self._segment, self._inventory = segment, inventory

    def at_address(self, address: tuple[int, int], frame_mac: int, vlan: int) -> Device:
        """`frame_mac` was on its frames, so it may be a router's."""
        carrier = self._row("hosts", frame_mac)
        mac = frame_mac
        # Only Ethernet's addresses have a multicast bit.
        multicast = mac >> 48 == 0 and mac >> 40 & 1 and address[0] != RADIO_LONG
        if not mac or multicast or (carrier is not None and carrier["shared"]):
            binding = self._row("bindings", address_key(*np.array(address, np.uint64).view(np.int64)))
            mac = 0 if binding is None else int(binding["owner"]["mac"])
        return self._device(mac, address, vlan)

    def with_mac(self, mac: int, vlan: int) -> Device:
        host = self._row("hosts", mac)
        return self._device(mac, None if host is None else _address(host), vlan)

    def has_device(self, mac: int) -> bool:
        host = self._row("hosts", mac)
        return host is not None and bool(host["confirmed"]) and not host["shared"]

    def profiles(self) -> list[Profile]:
        now, stores = self._segment.clock, self._segment.stores
        hosts = {int(row["key"]): row for row in stores["hosts"].rows.take(stores["hosts"].live(now))}
        return [
            self._profile(row, host)
            for row in stores["profiles"].rows.take(stores["profiles"].live(now))
            if (host := hosts.get(int(row["key"]))) is not None and not host["shared"]
        ]

    def _profile(self, row: np.void, host: np.void) -> Profile:
        codes = sorted(int(code) for code in row["services"]["code"] if code)
        return Profile(
            self._describe(int(host["mac"]), _address(host), int(host["vlan"]), host),
            round(float(row["seen"] - row["born"]) / 3600, 1),
            tuple(_service_name(code) for code in codes if not code & LOCAL),
            tuple(_service_name(code - LOCAL) for code in codes if code & LOCAL),
            int(row["peer_count"]),
            int(row["peak"]),
            tuple(hour for hour in range(24) if int(row["hours"] | row["hours_today"]) >> hour & 1),
        )

    def _device(self, mac: int, address: tuple[int, int] | None, vlan: int) -> Device:
        return self._describe(mac, address, vlan, self._row("hosts", mac))

    def _describe(self, mac: int, address: tuple[int, int] | None, vlan: int, host: np.void | None) -> Device:
        mac %= 2**64  # the tables hold it signed
        entry = self._inventory.find(mac, address)
        return Device(
            ip=format_address(*address) if address else None,
            mac=format_mac(mac) if mac else None,
            vlan=vlan or None,
            name=entry.name or (None if host is None else _printable(host["name"].tobytes())),
            owner=entry.owner,
            criticality=entry.criticality,
        )

    def _row(self, table: str, key: int) -> np.void | None:
        return (
            self._segment.stores[table].get((key + 2**63) % 2**64 - 2**63, self._segment.clock)
            if key
            else None
        )


def _address(host: np.void) -> tuple[int, int] | None:
    return (int(host["hi"]) % 2**64, int(host["lo"]) % 2**64) if host["lo"] else None


def _printable(name: bytes) -> str | None:
    """A DHCP name is whatever the device chose to send."""
    text = name.rstrip(b"\0").decode(errors="replace")
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text) or None


def _service_name(code: int) -> str:
    proto, port = PROTO_NAMES[(code >> 16) - 1], code & 0xFFFF
    return proto if not port else f"{proto}/{'dynamic' if port == DYNAMIC_PORT else port}"
