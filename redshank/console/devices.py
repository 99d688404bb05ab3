"""The device list: what the detectors know of each, joined with its incidents. No I/O."""

from collections.abc import Iterable
from typing import Any

from redshank_core.incident import Device

Json = dict[str, Any]
# These fields of a profile stand beside the device's own.
SEARCHED = ("vendor", "brand", "type")


def device_key(segment: str, device: Device | None) -> str | None:
    return f"{segment}/{device.mac or device.ip}" if device else None


def list_devices(
    profiles: Iterable[tuple[str, Json]], involved: Iterable[tuple[str, Device, int, int]]
) -> list[Json]:
    """`profiles` come with their segment; `involved` has a segment, a device, a severity's rank and a count.

    Those with the worst incidents come first.
    """
    devices: dict[str | None, Json] = {}

    def entry(segment: str, device: Device) -> Json:
        key = device_key(segment, device)
        blank = {"key": key, "segment": segment, "profile": None, "incidents": [0, 0, 0, 0]}
        return devices.setdefault(key, blank | dict.fromkeys(SEARCHED) | device.model_dump())

    for segment, profile in profiles:
        searched = {name: profile.get(name) for name in SEARCHED}
        entry(segment, Device.model_validate(profile["device"])).update(searched, profile=profile)
    for segment, device, rank, count in involved:
        entry(segment, device)["incidents"][rank] += count
    by_name = sorted(devices.values(), key=lambda each: (each["segment"], each["name"] or "~", each["key"]))
    return sorted(by_name, key=lambda each: each["incidents"][::-1], reverse=True)
