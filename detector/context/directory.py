"""What a segment's devices are called, and what they normally do, as people read it."""

from dataclasses import dataclass

import numpy as np

from detector.context.inventory import Inventory
from detector.engine.counter import key
from detector.engine.slots import ROW, Slots, is_full, touch
from detector.engine.table import Table, run
from detector.flow_layout import DAY, DYNAMIC_PORT, HOUR, LOCAL, Shape, record
from redshank_core.addresses import format_address, format_mac
from redshank_core.flows import DHCP_NAME_BYTES
from redshank_core.incident import Device
from redshank_core.jit import kernel
from redshank_core.vocabulary import PROTO_NAMES

Address = tuple[int, int]
# A MAC's name from DHCP, and the address that it uses as its own.
ENTRY = record(("name", "u1", DHCP_NAME_BYTES), i8=ROW + "hi lo")
ENTRY_LIFE = 400 * DAY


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
    """It keeps step with the incidents, not with the batch, so that no name depends on where that was cut."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.table = Table(ENTRY, 65_536)
        self._news = np.zeros(0, np.int64)

    def expect(self, views: np.ndarray, records: np.ndarray) -> None:
        """These flows may name a device or move it. `catch_up` takes them in."""
        self._news = np.flatnonzero(views["moved"] | (records["dhcp_mac"] != 0))
        self._views, self._records = views, records

    def catch_up(self, second: int) -> None:
        if len(self._news):
            due = int(self._views["second"][self._news].searchsorted(second, "right"))
            rows, self._news = self._news[:due], self._news[due:]
            names = self._records["dhcp_name"][rows].view(np.uint8).reshape(-1, DHCP_NAME_BYTES)
            run(_note, [self.table], self._views, rows, self._records["dhcp_mac"][rows].view(np.int64), names)

    def address_of(self, mac: int) -> Address | None:
        entry = self._entry(mac)
        return None if entry is None else _address(entry)

    def device(self, mac: int, address: Address | None, vlan: int) -> Device:
        return self.describe(mac, address, vlan, self._entry(mac))

    def entries(self) -> dict[int, np.void]:
        """By MAC, for `describe`."""
        return dict(zip(self.table.rows["key"].tolist(), self.table.rows, strict=True))

    def profiles(self, hosts: np.ndarray, profiles: np.ndarray, excluded: np.ndarray) -> list[Profile]:
        by_key = dict(zip(hosts["key"].tolist(), hosts, strict=True))
        entries = self.entries()
        unlearnt = np.isin(
            key(profiles["key"].repeat(profiles["services"].shape[1]), profiles["services"]["code"].ravel()),
            excluded["key"],
        ).reshape(profiles["services"].shape)
        return [
            self._profile(row, host, entries.get(int(host["mac"])), row["services"]["code"][~struck])
            for row, struck in zip(profiles, unlearnt, strict=True)
            if (host := by_key.get(int(row["key"]))) is not None and not host["shared"]
        ]

    def _profile(self, row: np.void, host: np.void, entry: np.void | None, services: np.ndarray) -> Profile:
        codes = sorted(filter(None, services.tolist()))
        return Profile(
            self.describe(int(host["mac"]), _address(host), int(host["vlan"]), entry),
            round(float(row["seen"] - row["born"]) / HOUR, 1),
            tuple(service_name(code) for code in codes if not code & LOCAL),
            tuple(service_name(code - LOCAL) for code in codes if code & LOCAL),
            int(row["peer_count"]),
            int(max(row["peak"], row["first_peak"])),
            tuple(hour for hour in range(24) if int(row["hours"] | row["hours_today"]) >> hour & 1),
        )

    def describe(self, mac: int, address: Address | None, vlan: int, entry: np.void | None) -> Device:
        mac %= 2**64  # the tables hold it signed
        listed = self.inventory.find(mac, address)
        return Device(
            ip=format_address(*address) if address else None,
            mac=format_mac(mac) if mac else None,
            vlan=vlan or None,
            name=listed.name or (None if entry is None else _printable(entry["name"].tobytes())),
            owner=listed.owner,
            criticality=listed.criticality,
        )

    def _entry(self, mac: int) -> np.void | None:
        return self.table.get((mac + 2**63) % 2**64 - 2**63, 0) if mac else None


@kernel
def _note(
    table: Slots, views: np.ndarray, index: np.ndarray, first: int, named: np.ndarray, names: np.ndarray
) -> int:
    for n in range(first, len(index)):
        view = views[index[n]]
        if (
            view.moved
            and view.sender_mac
            and (view.device == view.sender_mac or view.shape == Shape.ARP.value)
        ):
            entry = table.rows[touch(table, view.sender_mac, view.now, view.now + ENTRY_LIFE)]
            entry.hi, entry.lo = view.sender_hi, view.sender_lo
        if names[n, 0]:
            entry = table.rows[touch(table, named[n], view.now, view.now + ENTRY_LIFE)]
            for place in range(DHCP_NAME_BYTES):
                entry.name[place] = names[n, place]
        if is_full(table):
            return n + 1
    return len(index)


def _address(row: np.void) -> Address | None:
    return (int(row["hi"]) % 2**64, int(row["lo"]) % 2**64) if row["lo"] else None


def _printable(name: bytes) -> str | None:
    """A DHCP name is whatever the device chose to send."""
    text = name.rstrip(b"\0").decode(errors="replace")
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text) or None


def service_name(code: int) -> str:
    proto, port = PROTO_NAMES[(code >> 16) - 1], code & 0xFFFF
    return proto if not port else f"{proto}/{'dynamic' if port == DYNAMIC_PORT else port}"
