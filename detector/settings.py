"""The `[detector]`, `[detections]` and `[segments]` settings, which `scan` uses too."""

from pathlib import Path
from typing import Any

from pydantic import Field

from redshank_core.incident import Layer
from redshank_core.settings import Section

# From a detection's name to its keys and their values. `detector.catalogue` checks them.
Tuning = dict[str, dict[str, Any]]


class SegmentSettings(Section):
    detections: Tuning = Field({}, description="Overrides `[detections]` on this segment, key by key.")


class DetectorSettings(Section):
    model: str = Field("open", description="A bundle's folder, or the name of a shipped one.")
    inventory: Path | None = Field(
        None, description="A CSV of devices: `mac` or `ip`, and any of `name`, `owner`, `criticality`."
    )
    plugins: tuple[Path, ...] = Field((), description="Python files with detections of your own.")
    intel: tuple[Path, ...] = Field((), description="Lists of hostile addresses, ranges and domains.")
    policy: tuple[Path, ...] = Field((), description="TOML files with rules of who may reach whom.")
    mud: tuple[Path, ...] = Field(
        (), description="Makers' MUD profiles (RFC 8520), each as `FILE` or `FILE=DEVICE,DEVICE`."
    )
    learning_hours: float = Field(
        24, gt=0, le=24 * 30, description="How long a device is watched before its baseline judges it."
    )
    layers: frozenset[Layer] = Field(
        frozenset(Layer), min_length=1, description="The layers that may open incidents."
    )
