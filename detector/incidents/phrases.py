"""A case's numbers as an operator would say them."""

from detector.engine.tally import EXACT_COUNT
from detector.incidents.case import Case
from redshank_core.phrases import count
from redshank_core.vocabulary import PROTO_NAMES

# A sweep of a port also asks for its hosts by ARP or ping, which are not what it is after.
_WAYS_TO_ASK = 2
RADIOS = {"wpan": "IEEE 802.15.4", "zigbee": "Zigbee", "ble": "Bluetooth LE"}


def about(number: int, noun: str) -> str:
    return f"some {count(number, noun)}" if number > EXACT_COUNT else count(number, noun)


def services(case: Case) -> str:
    """Such as "40 ports". Where most have no port, they are protocols."""
    portless = int((case.services.busiest["key"] & 0xFFFF == 0).sum())
    if portless > max(len(case.ports), _WAYS_TO_ASK):
        return about(case.services.count, "protocol")
    return about(case.services.count - portless, "port")


def on_service(case: Case) -> str:
    if case.proto in RADIOS:
        return f"over {RADIOS[case.proto]}"
    if port := case.port or (
        len(case.ports) == 1 and case.services.count <= 2 + _WAYS_TO_ASK and case.ports[0]
    ):
        return f"on {'UDP ' if case.proto == 'udp' else ''}port {port}"
    if case.ports or case.services.count > _WAYS_TO_ASK:
        return f"on {services(case)}"
    return "by " + " and ".join(
        PROTO_NAMES[(each >> 16) - 1].upper() for each in case.services.busiest["key"]
    )


def volume(size: float) -> str:
    if size < 1e3:
        return "under 1 kB"
    unit, scale = ("GB", 1e9) if size >= 1e9 else ("MB", 1e6) if size >= 1e6 else ("kB", 1e3)
    return f"{size / scale:.1f} {unit}"
