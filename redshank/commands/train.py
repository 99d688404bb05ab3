"""`redshank train`: labelled data to a model bundle."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from redshank.commands.options import Config, new_app
from redshank.settings import load_settings
from redshank.training.inputs import read_rows
from redshank.training.terminal import (
    Data,
    Epochs,
    Label,
    Seed,
    notify,
    progress_bar,
    require,
    warn_of_test_set,
)
from redshank_core.model.bundle import SHIPPED_NAMES, Bundle, load_bundle
from redshank_core.model.manifest import METRICS, TRAINING
from trainer.data.rows import class_counts, named_counts
from trainer.output import CHECKPOINT, prepare_output, write_bundle
from trainer.recipe import recipe_for

app = new_app()

_FEW_ROWS = 100


@app.command()
def train(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The bundle's folder.")],
    profile: Annotated[
        str | None, typer.Option(metavar="field|open|paper", help="Default: field, or that of --from.")
    ] = None,
    epochs: Epochs = None,
    seed: Seed = None,
    label: Label = None,
    generated: Annotated[
        bool, typer.Option("--generated", help="Add made-up benign traffic and attacks.")
    ] = False,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="DIR|open|field|paper", help="Go on from this bundle's weights."),
    ] = None,
    config: Config = None,
) -> None:
    """Train a model bundle. After an interruption, the same command goes on from the last whole epoch."""
    require("torch", "onnx")
    settings = load_settings(config, trainer={"profile": profile, "epochs": epochs, "seed": seed}).trainer
    parent = load_bundle(start_from) if start_from else None
    rows = read_rows(data, notify, label, generated)
    warn_of_test_set(rows)
    counts = named_counts(class_counts(rows.category))
    notify(f"{len(rows):,} rows: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    # Imported late, so that bad input is reported without the wait for torch.
    from trainer import training
    from trainer.hardware import prepare_device

    if parent:
        settings = training.settings_from(parent, settings)
    device = prepare_device(settings)
    prepare_output(output)
    with progress_bar() as progress:
        bundle = training.train(
            rows,
            recipe_for(settings),
            parent=parent,
            device=device,
            checkpoint=output / CHECKPOINT,
            progress=progress,
            command=" ".join(["redshank", *map(_portable, sys.argv[1:])]),
        )
    write_bundle(bundle, output)
    (output / CHECKPOINT).unlink()
    _summarise(bundle)
    if str(output) in SHIPPED_NAMES:
        notify(f"Use it as --model ./{output}; plain {output} is the bundle that ships with Redshank.")
    print(bundle.version, output)


def _portable(argument: str) -> str:
    """The card travels with the bundle, so it names no folder outside the working one."""
    value = re.sub(r"^(--[\w-]+=|-o)", "", argument)
    flag = argument.removesuffix(value)
    path, public = Path(value), os.environ.get("REDSHANK_TEST_DATA")
    if public and path.is_relative_to(public):
        return f"{flag}$REDSHANK_TEST_DATA/{shlex.quote(str(path.relative_to(public)))}"
    if path.is_absolute() or ".." in path.parts:
        path = Path(os.path.normpath(Path.cwd() / path))
        value = str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name
    return flag + shlex.quote(value) if value or not flag else flag


def _summarise(bundle: Bundle) -> None:
    record, figures = json.loads(bundle.files[TRAINING]), json.loads(bundle.files[METRICS])["validation"]
    notify(
        f"Kept epoch {record['best_epoch']}. On {figures['rows']:,} validation rows "
        f"({record['validation_rows_also_in_training']:,} shared with the training rows): "
        f"binary accuracy {figures['binary']['accuracy']:.1%}, "
        f"false positives {figures['binary']['fpr']:.1%}, "
        f"macro-F1 {figures['multiclass']['macro_f1']:.3f}."
    )
    if figures["rows"] < _FEW_ROWS:
        notify("Warning: so few validation rows cannot calibrate a model or measure it. Add data.")
    if max(figures["binary"]["fpr"], figures["binary"]["fnr"]) > 0.5:
        notify("Warning: it is wrong about most benign rows or most attacks. Add epochs or data.")
