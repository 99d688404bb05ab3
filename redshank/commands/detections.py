"""`redshank detections`: what is watching, and how it is set."""

import json
import shutil
import textwrap
from enum import StrEnum
from typing import Annotated, Any

import typer

from detector.catalogue import unknown
from detector.listing import describe_all
from redshank.commands.options import Config, Plugin, Segment, new_app
from redshank.settings import load_settings
from redshank_core.errors import InputError

app = new_app()


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


@app.command()
def detections(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Only these.")] = None,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="json: a line each.")
    ] = Format.TABLE,
    segment: Segment = None,
    plugin: Plugin = None,
    config: Config = None,
) -> None:
    """List each detection with the settings in force and its exceptions."""
    settings = load_settings(config, sensor={"segment": segment})
    catalogue = settings.catalogue(plugin)
    for name in (each for each in names or () if each not in catalogue.detections):
        raise InputError(unknown("detection", name, catalogue.detections))
    for each in describe_all(catalogue, settings.sensor.segment):
        each["enabled"] &= each["layer"] in settings.detector.layers
        if not names or each["name"] in names:
            print(json.dumps(each) if form is Format.JSON else _text(each))


def _text(detection: dict[str, Any]) -> str:
    facts = [f"kind {detection['kind']}", f"rules {', '.join(detection['rules'])}"]
    facts += [f"from {detection['plugin']}"] * bool(detection["plugin"]) + ["OFF"] * (
        not detection["enabled"]
    )
    lines = [f"{detection['name']} ({'; '.join(facts)})", _wrapped(detection["description"], 2)]
    lines.append("  Settings:")
    for key, setting in detection["settings"].items():
        changed = f" (default {json.dumps(setting['default'])})" * (setting["value"] != setting["default"])
        lines.append(
            _wrapped(f"{key} = {json.dumps(setting['value'])}{changed}: {setting['description']}", 4)
        )
    lines += ["  Exceptions:"] * bool(detection["exceptions"])
    for name, exception in detection["exceptions"].items():
        counts = f" (counts {exception['counts']:g})" * bool(exception["counts"])
        lines.append(_wrapped(f"{name}{counts}: {exception['description']}", 4))
    lines += ["  Low, as it may be:"] * bool(detection["lookalikes"])
    lines += [
        _wrapped(f"{each['may_be']}: {each['description']}", 4) for each in detection["lookalikes"].values()
    ]
    return "\n".join([*lines, ""])


def _wrapped(text: str, indent: int) -> str:
    width = max(min(shutil.get_terminal_size((110, 24)).columns, 120), 40)
    hanging = " " * (indent + 2 * (indent > 2))
    return textwrap.fill(text, width, initial_indent=" " * indent, subsequent_indent=hanging)
