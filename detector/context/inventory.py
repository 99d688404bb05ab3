"""The operator's list of devices: a CSV with `mac` or `ip`, and any of `name`, `owner`, `criticality`."""

import csv
import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from redshank_core.addresses import parse_address
from redshank_core.errors import InputError

MAX_BYTES = 64 << 20
_ADDRESS = r"(?i)([0-9a-f]{1,4}[-:.]){2}[0-9a-f]"
_COLUMNS = {
    "mac": ("mac", "macaddress"),
    "ip": ("ip", "ipaddress", "address"),
    "name": ("name", "hostname", "device", "devicename"),
    "owner": ("owner",),
    "criticality": ("criticality",),
}


@dataclass(frozen=True)
class Entry:
    name: str | None = None
    owner: str | None = None
    criticality: str | None = None


@dataclass
class Inventory:
    by_mac: dict[int, Entry] = field(default_factory=dict)
    by_address: dict[tuple[int, int], Entry] = field(default_factory=dict)
    # Listed beside a MAC: another MAC that holds one of them is another device.
    tied: set[tuple[int, int]] = field(default_factory=set)

    def find(self, mac: int, address: tuple[int, int] | None) -> Entry:
        if mac in self.by_mac or not address or (mac and address in self.tied):
            return self.by_mac.get(mac, Entry())
        return self.by_address.get(address, Entry())


def read_inventory(path: Path) -> Inventory:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path}: an inventory may have at most {MAX_BYTES >> 20} MB")
        return _parse(data.decode("utf-8-sig"), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path}: not text in UTF-8; save it as "CSV UTF-8"') from error
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file: {error}") from error


def _parse(text: str, path: Path) -> Inventory:
    for separator in ",;\t|":
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        # A title may stand above the header.
        titles = next(filter(_header, rows), None)
        if titles:
            break
    else:
        raise InputError(f"{path}: no header with `mac` or `ip` beside `name`, `owner` or `criticality`")
    inventory, columns, line = Inventory(), _header(titles), rows.line_num
    for row in rows:
        cells = {name: text for name, at in columns.items() if at < len(row) and (text := _plain(row[at]))}
        mac, ip = cells.pop("mac", None), cells.pop("ip", None)
        if "criticality" in cells:
            cells["criticality"] = cells["criticality"].lower()
        try:
            _check_shape(row, len(titles), separator)
            if mac:
                _enter(inventory.by_mac, _parse_mac(mac), mac, Entry(**cells))
            if ip:
                _enter(inventory.by_address, parse_address(ip), ip, Entry(**cells))
            if mac and ip:
                inventory.tied.add(parse_address(ip))
        except ValueError as error:
            raise InputError(f"{path}, line {line + 1}: {error}") from error
        line = rows.line_num
    return inventory


def _check_shape(row: list[str], width: int, separator: str) -> None:
    if any(cell.strip() for cell in row[width:]):
        raise ValueError(f"more cells than the header has; put quotes around a text with {separator!r}")
    # A cell may hold a line break, but not what looks like a whole further row.
    further = [line for cell in row for line in cell.splitlines()[1:]]
    if any(line.count(separator) >= width - 1 and re.search(_ADDRESS, line) for line in further):
        raise ValueError("a quote is not closed")


def _plain(cell: str) -> str:
    return "".join(filter(str.isprintable, " ".join(cell.split())))


def _header(row: list[str]) -> dict[str, int]:
    titles = [re.sub("[^a-z]", "", cell.lower()) for cell in row]
    found = {
        name: titles.index(word) for name, words in _COLUMNS.items() for word in words[::-1] if word in titles
    }
    return found if found.keys() & {"mac", "ip"} and found.keys() - {"mac", "ip"} else {}


def _enter(entries: dict, key: object, written: str, entry: Entry) -> None:
    if entries.setdefault(key, entry) != entry:
        raise ValueError(f"{written} is listed twice, with different details")


def _parse_mac(text: str) -> int:
    digits = re.sub("[-:. ]", "", text)
    if not re.fullmatch("[0-9a-fA-F]{12}|[0-9a-fA-F]{16}", digits):
        raise ValueError(f"{text!r} is not a MAC address")
    return int(digits, 16)
