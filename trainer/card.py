"""A bundle's model card."""

import json
import re
from typing import Any

from redshank_core.model.bundle import Bundle
from redshank_core.model.manifest import TRAINING
from trainer.recipe import LAB_TRAITS

_CARD = """# Redshank model, `{profile}` profile

It gives each network flow a probability for Normal and for UNSW-NB15's nine attack classes. The hybrid has
{parameters:,} parameters and reads {inputs} features{shape}.
A small student, distilled from it, settles the easy flows.

## Training

{command}{origin} on {rows:,} rows with seed {seed}.
Epoch {best_epoch} of {epochs} was kept. `training.json` has the whole recipe and the learning curve.

## Data and terms

**The code's licence does not cover these weights.** They derive from the data below, whose terms apply.

{sources}
{inherited}
## Validation

The hybrid on {held:,} held-out rows, {repeated:,} of which equal a training row. These rows chose the epoch
and the calibration, so the figures are hopeful; `redshank evaluate` measures on other data.

| Binary accuracy | False positives | Missed attacks | Ten-class accuracy | Macro-F1 |
|---|---|---|---|---|
| {binary[accuracy]:.1%} | {binary[fpr]:.1%} | {binary[fnr]:.1%} | {ten_class:.1%} | {macro_f1:.3f} |

## Limits

- One flow's verdict is evidence, not an alert: on a network that it has not seen, it flags some benign flows.
- It knows only the kinds of attack in its data, and a class with few rows is named unreliably.
{limits}"""
_READS_LAB_TRAITS = (
    "- It reads TTLs or sequence numbers, which identify UNSW-NB15's traffic generator. "
    "It is for research only.\n"
)
_EVEN_ODDS = "- Its probabilities rank flows. They are not the chance of an attack on your network.\n"


def model_card(training: dict[str, Any], validation: dict[str, Any], parent: Bundle | None) -> str:
    recipe = training["recipe"]
    return _CARD.format(
        profile=recipe["profile"],
        parameters=training["parameters"],
        inputs=len(recipe["inputs"]),
        shape=", a byte-class profile and the first packets" if recipe["shape"] else "",
        command=f"    {' '.join(training['command'].splitlines())}\n\n" if training["command"] else "",
        origin=f"Trained from `{parent.version}`" if parent else "Trained from scratch",
        rows=training["training_rows"],
        seed=recipe["seed"],
        best_epoch=training["best_epoch"],
        epochs=recipe["epochs"],
        sources=_table(training["sources"]),
        inherited=f"\nThrough earlier versions:\n\n{_table(training['inherited_sources'])}\n"
        if parent
        else "",
        held=validation["rows"],
        repeated=training["validation_rows_also_in_training"],
        binary=validation["binary"],
        ten_class=validation["multiclass"]["accuracy"],
        macro_f1=validation["multiclass"]["macro_f1"],
        limits=(_READS_LAB_TRAITS if set(LAB_TRAITS) & set(recipe["inputs"]) else "")
        + (_EVEN_ODDS if recipe["divide_weights_out"] else ""),
    )


def inherited_sources(parent: Bundle | None) -> list[dict[str, Any]]:
    """The terms of a parent's data still bind its descendants."""
    if not parent:
        return []
    earlier = json.loads(parent.files[TRAINING])
    sources = earlier["inherited_sources"] + earlier["sources"]
    return list({(each["name"], each["credit"], each["terms"]): each for each in sources}.values())


def _table(sources: list[dict[str, Any]]) -> str:
    lines = ["| Data | Rows | Credit | Terms | Labels |", "|---|---|---|---|---|"]
    for source in sources:
        counts = ", ".join(f"{count:,} {name}" for name, count in source["counts"].items())
        cells = (source["name"], counts, source["credit"], source["terms"], source["labels"])
        lines.append(f"| {' | '.join(_plain(cell) or 'not stated' for cell in cells)} |")
    return "\n".join(lines)


def _plain(text: str) -> str:
    return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", " ".join(text.split()))
