"""Each capture's labels lie beside it as a label file's entry, and labels.toml joins them."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from simulation.lab.host import LabError
from simulation.lab.recipe import Recipe

CLASSES = {
    "exploit": "Exploits",
    "shellcode": "Shellcode",
    "web_scan": "Analysis",
    "download": "Worms",
    **dict.fromkeys(("shell", "c2", "mining", "dns_tunnel", "icmp_tunnel", "dga"), "Backdoor"),
}


def save_labels(capture: Path, recipe: Recipe, attack_flows: Sequence[Mapping[str, object]]) -> None:
    """Of an attack's capture, only the flows that the recipe named get a label."""
    if recipe.attacker and not attack_flows:
        raise LabError("the recipe does not say which flows are the attack's")
    entry = {
        "files": "/".join(capture.parts[-3:]),
        "label": "ignore" if recipe.attacker else "benign",
        "device_per_folder": True,
        "name": f"Lab: {recipe.family}",
        "credit": "Redshank",
        "terms": "Apache-2.0",
        "labelled_by": "model-labelled",
    }
    rules = [
        {"label": CLASSES[recipe.family], **conditions} for conditions in attack_flows if recipe.attacker
    ]
    tables = [_table("capture", entry), *(_table("capture.rule", rule) for rule in rules)]
    _replace(_entry_of(capture), "".join(tables))


def write_label_file(out: Path) -> None:
    entries = map(_entry_of, sorted(out.glob("*/*/*.pcap.gz")))
    text = "".join(entry.read_text(encoding="utf-8") for entry in entries if entry.exists())
    _replace(out / "labels.toml", f"format_version = 1\n{text}")


def _entry_of(capture: Path) -> Path:
    return capture.with_suffix("").with_suffix(".labels")


def _table(name: str, keys: Mapping[str, object]) -> str:
    return f"\n[[{name}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def _replace(path: Path, text: str) -> None:
    """In one step, as several commands may record into one folder."""
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
