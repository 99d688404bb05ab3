"""A case's numbers as an operator would say them."""

from detector.engine.tally import EXACT_COUNT
from detector.incidents.case import Case
from redshank_core.phrases import count

RADIOS = {"wpan": "IEEE 802.15.4", "zigbee": "Zigbee", "ble": "Bluetooth LE"}


def about(number: int, noun: str) -> str:
    return f"some {count(number, noun)}" if number > EXACT_COUNT else count(number, noun)


def services(case: Case) -> str:
    """Such as "40 ports". Where most have no port, they are protocols."""
    ported = (case.services.busiest["key"] & 0xFFFF != 0).mean() >= 0.5
    return about(case.services.count, "port" if ported else "protocol")


def on_service(case: Case) -> str:
    if case.proto in RADIOS:
        return f"over {RADIOS[case.proto]}"
    if case.port:
        return f"on {'UDP ' if case.proto == 'udp' else ''}port {case.port}"
    return f"on {services(case)}" if case.services.count > 1 else f"by {(case.proto or 'IP').upper()}"


def volume(size: float) -> str:
    if size < 1e3:
        return "under 1 kB"
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:.1f} {unit}"
