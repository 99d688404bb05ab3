"""A finding's numbers as an operator would say them."""

from detector.finding import Finding
from detector.kernels.layouts import EXACT_COUNT
from redshank_core.phrases import count

RADIOS = {"wpan": "IEEE 802.15.4", "zigbee": "Zigbee", "ble": "Bluetooth LE"}


def about(number: int, noun: str) -> str:
    return f"some {count(number, noun)}" if number > EXACT_COUNT else count(number, noun)


def on_service(f: Finding) -> str:
    if f.proto in RADIOS:
        return f"over {RADIOS[f.proto]}"
    if f.port:
        return f"on {'UDP ' if f.proto == 'udp' else ''}port {f.port}"
    return f"on {about(f.services, 'port')}" if f.services > 1 else f"by {(f.proto or 'IP').upper()}"


def volume(size: float) -> str:
    if size < 1e3:
        return "under 1 kB"
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:.1f} {unit}"
